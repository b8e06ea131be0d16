"""The peers of classic.py: each does our work in its own usual way, in its quickest setting."""

import os
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path

import kaldi_native_fbank as knf
import librosa
import numpy as np
from scipy import fft, signal
from sklearn.mixture import GaussianMixture

from samevoice.arrays import Array
from samevoice.learning.mixture import Mixture

_MELS = {bins: librosa.filters.mel(sr=16_000, n_fft=512, n_mels=bins) for bins in (30, 80)}
_WINDOW = np.hamming(400).astype(np.float32)


def kaldi(*command: object) -> str:
    """Its own threads or processes already fill the cores, so those of its BLAS would only slow it."""
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    done = subprocess.run(
        list(map(str, command)), check=True, capture_output=True, text=True, env=environment
    )
    return done.stdout


def write_features(path: Path, matrices: Sequence[Array]) -> str:
    """Write a binary Kaldi archive, and return the name by which Kaldi reads it."""
    with path.open("wb") as file:
        for number, matrix in enumerate(matrices):
            sizes = b"".join(b"\4" + size.to_bytes(4, "little") for size in matrix.shape)
            file.write(b"%d \0BFM " % number + sizes + matrix.astype("<f4").tobytes())
    return f"ark:{path}"


def write_mixture(path: Path, mixture: Mixture) -> Path:
    parts = {
        "WEIGHTS": [mixture.weights],
        "MEANS_INVVARS": mixture.means / mixture.variances,
        "INV_VARS": 1 / mixture.variances,
    }
    tables = {name: "\n".join(" ".join(map(str, row)) for row in rows) for name, rows in parts.items()}
    path.write_text(
        f"<DiagGMM> {' '.join(f'<{name}> [ {rows} ]' for name, rows in tables.items())} </DiagGMM>\n"
    )
    return path


def kaldi_likelihoods(model: Path, features: str) -> Array:
    """Each matrix's mean log-likelihood."""
    printed = kaldi("gmm-global-get-frame-likes", "--average=true", model, features, "ark,t:-")
    return np.array(printed.split()[1::2], float)


def scikit_mixture(mixture: Mixture) -> GaussianMixture:
    model = GaussianMixture(len(mixture.weights), covariance_type="diag")
    model.weights_, model.means_, model.precisions_cholesky_ = (
        mixture.weights,
        mixture.means,
        mixture.variances**-0.5,
    )
    return model


def native(samples: Array, cepstra: bool) -> list[Array]:
    options = knf.MfccOptions() if cepstra else knf.FbankOptions()
    options.frame_opts.dither, options.mel_opts.num_bins = 0, 30 if cepstra else 80
    computer = knf.OnlineMfcc(options) if cepstra else knf.OnlineFbank(options)
    computer.accept_waveform(16_000, samples.tolist())
    computer.input_finished()
    return [computer.get_frame(frame) for frame in range(computer.num_frames_ready)]


def with_librosa(samples: Array, cepstra: bool) -> Array:
    power = np.abs(librosa.stft(samples, n_fft=512, win_length=400, hop_length=160, center=False)) ** 2
    logs = np.log(_MELS[30 if cepstra else 80] @ power + 1e-10)
    return fft.dct(logs, axis=0, norm="ortho")[1:20] if cepstra else logs


def frame_by_frame(kind: str, samples: Array) -> list[Array]:
    frames = librosa.util.frame(samples, frame_length=400, hop_length=160, axis=0)
    return [_FRAMEWISE[kind](frame * _WINDOW) for frame in frames]


def _lpcc(frame: Array) -> Array:
    return fft.irfft(-np.log(np.abs(fft.rfft(librosa.lpc(frame, order=20), 512))))[1:20]


def _rpcc(frame: Array) -> Array:
    analytic = signal.hilbert(_cancelled(frame, frame, 20))
    return _mel_cepstrum(analytic.real / (np.abs(analytic) + 1e-9) * _WINDOW)


def _glfcc(frame: Array) -> Array:
    def integrated(samples: Array) -> Array:
        return signal.lfilter([1], [1, -0.99], samples)

    flow = integrated(_cancelled(frame, _cancelled(frame, frame, 1), 20))
    return _mel_cepstrum(integrated(_cancelled(frame, integrated(_cancelled(frame, flow, 8)), 20)))


def _cancelled(frame: Array, modelled: Array, order: int) -> Array:
    return np.convolve(frame, librosa.lpc(modelled, order=order))[:400]


def _mel_cepstrum(frame: Array) -> Array:
    return fft.dct(np.log(_MELS[30] @ np.abs(fft.rfft(frame, 512)) ** 2 + 1e-10), norm="ortho")[1:20]


_FRAMEWISE: dict[str, Callable[[Array], Array]] = {"lpcc": _lpcc, "rpcc": _rpcc, "glfcc": _glfcc}
