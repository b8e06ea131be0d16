"""Times the classic features, mixtures and JFA beside Kaldi, scikit-learn, librosa and bob.learn.em.

python benchmarks/classic.py corpora/zh-en/manifest.csv [fbank] [mfcc] [prediction] [ubm] [scoring] [jfa]

Needs Kaldi's programs on the PATH (conda-forge: kaldi=*=cpu*), and the packages kaldi-native-fbank, librosa
and scikit-learn; jfa needs bob.learn.em too. Features run on one core, and the rest on all. Each part takes
about a minute at most.
"""

import argparse
import tempfile
import warnings
import wave
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import classic_peers as peers
import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_limits
from timing import median_seconds, print_table

from samevoice import parallel
from samevoice.arrays import Array
from samevoice.audio import RATE, Speech
from samevoice.audio.fbank import fbank
from samevoice.corpus.manifests import read_manifest
from samevoice.features.cepstra import extract
from samevoice.learning.factors import BaumWelchStats, Diagonal, Subspace
from samevoice.learning.joint_factors import JointFactors
from samevoice.learning.mixture import Bank
from samevoice.learning.mixture_training import fit_mixture
from samevoice.learning.stepwise_em import fit_ubm

Rows = Iterator[list[str]]
OURS = "samevoice"
SPEAKERS, TOKEN_FRAMES = 80, 500


def compared(label: str, work: Mapping[str, Callable[[], object]], rounds: int = 1) -> Rows:
    seconds = median_seconds(work, rounds)
    ours = seconds.pop(OURS)
    for peer, theirs in seconds.items():
        yield [label, peer, f"{theirs:.3f}", f"{ours:.3f}", f"{theirs / ours:.1f}x"]


def spectral(kind: str, speeches: Sequence[Speech], folder: Path, scale: float) -> Rows:
    speeches, cepstra = speeches[: int(200 * scale)], kind == "mfcc"
    for number, speech in enumerate(speeches):
        with wave.open(str(folder / f"{number}.wav"), "wb") as file:
            file.setparams((1, 2, RATE, 0, "NONE", ""))
            file.writeframes(speech.pcm.tobytes())
    (folder / "wav.scp").write_text("".join(f"{n} {folder}/{n}.wav\n" for n in range(len(speeches))))
    files = "--dither=0", f"scp:{folder}/wav.scp", f"ark:{folder}/features.ark"
    bins = f"--num-mel-bins={30 if cepstra else 80}"
    with threadpool_limits(1):
        work = {
            OURS: each(extract if cepstra else lambda one: fbank(one.samples), speeches),
            "Kaldi": partial(peers.kaldi, f"compute-{kind}-feats", bins, *files),
            "kaldi-native-fbank": each(lambda one: peers.native(one.samples, cepstra), speeches),
            "librosa": each(lambda one: peers.with_librosa(one.samples, cepstra), speeches),
        }
        yield from compared(f"{kind}, {length_of(speeches)}", work, rounds=3)


def prediction(speeches: Sequence[Speech], folder: Path, scale: float) -> Rows:
    speeches = speeches[: 1 + int(20 * scale)]
    with threadpool_limits(1):
        for kind in ("lpcc", "rpcc", "glfcc"):
            work = {
                OURS: each(partial(extract, spec=kind), speeches),
                "librosa, frame by frame": each(
                    lambda one, kind=kind: peers.frame_by_frame(kind, one.samples + np.float32(1e-6)),
                    speeches,
                ),
            }
            yield from compared(f"{kind}, {length_of(speeches)}", work, rounds=3)


def each(function: Callable[[Speech], object], speeches: Sequence[Speech]) -> Callable[[], object]:
    function(speeches[0])  # librosa compiles on its first call
    return lambda: list(map(function, speeches))


def length_of(speeches: Sequence[Speech]) -> str:
    return f"{sum(len(one.pcm) for one in speeches) / RATE:.0f} s of speech"


def ubm(speeches: Sequence[Speech], folder: Path, scale: float) -> Rows:
    """Each peer takes ten steps of EM. Ours is the whole of training, and must fit unseen frames as well."""
    heard = [extract(one, "mfcc+deltas") for one in speeches]
    unseen = np.concatenate(heard[::10])
    frames = np.concatenate([one for number, one in enumerate(heard) if number % 10])[::2][
        : int(100_000 * scale)
    ]
    components = int(1024 * scale)
    archive, model = peers.write_features(folder / "frames.ark", [frames]), folder / "ubm.mdl"
    options = f"--num-gauss={components}", "--num-iters=10", f"--num-threads={parallel.cores()}"
    scikit = GaussianMixture(
        components, covariance_type="diag", max_iter=10, tol=0, init_params="k-means++", random_state=0
    )
    trainers = {
        "Kaldi": (
            partial(peers.kaldi, "gmm-global-init-from-feats", *options, archive, model),
            lambda: peers.kaldi_likelihoods(model, peers.write_features(folder / "unseen.ark", [unseen]))[0],
        ),
        "scikit-learn": (partial(scikit.fit, frames), partial(scikit.score, unseen)),
    }
    reached = fit_ubm(frames, components).log_likelihoods(unseen).mean()
    for peer, (train, likelihood) in trainers.items():
        theirs, target = median_seconds({peer: train}, 1)[peer], likelihood()
        ours = median_seconds({OURS: partial(fit_ubm, frames, components)}, 3)[OURS]
        label = f"UBM of {components} on {len(frames):,} frames, to {target:.2f} a frame (ours {reached:.2f})"
        ratio = f"{theirs / ours:.1f}x" if reached >= target else "not reached"
        yield [label, peer, f"{theirs:.3f}", f"{ours:.3f}", ratio]


def scoring(speeches: Sequence[Speech], folder: Path, scale: float) -> Rows:
    frames = np.concatenate([extract(one) for one in speeches])
    mixtures = [fit_mixture(part[:2000], 32) for part in np.array_split(frames, SPEAKERS)]
    tokens = tokens_of(frames, scale)
    archive = peers.write_features(folder / "tokens.ark", tokens)
    models = [peers.write_mixture(folder / f"{number}.mdl", one) for number, one in enumerate(mixtures)]
    blocks = [np.concatenate(tokens[at : at + 10]) for at in range(0, len(tokens), 10)]
    scores = {}

    def ours() -> None:
        bank = Bank.of(mixtures)
        scores[OURS] = np.array(
            list(parallel.run(lambda one: bank.log_likelihoods(one).mean(axis=0), tokens))
        )

    def by_speaker(name: str, function: Callable[..., Array], speakers: Sequence[object]) -> None:
        scores[name] = np.array(list(parallel.run(function, speakers))).T

    def scikit(model: GaussianMixture) -> Array:
        return (
            np.concatenate([model.score_samples(one) for one in blocks]).reshape(len(tokens), -1).mean(axis=1)
        )

    work = {
        "Kaldi": partial(by_speaker, "Kaldi", partial(peers.kaldi_likelihoods, features=archive), models),
        "scikit-learn": partial(
            by_speaker, "scikit-learn", scikit, list(map(peers.scikit_mixture, mixtures))
        ),
    }
    label = f"scoring {SPEAKERS} speakers × {len(tokens):,} tokens"
    for peer, rounds in [("Kaldi", 1), ("scikit-learn", 3)]:
        yield from compared(label, {OURS: ours, peer: work[peer]}, rounds)
    for theirs in scores.values():
        np.testing.assert_allclose(theirs, scores[OURS], atol=0.01)


def jfa(speeches: Sequence[Speech], folder: Path, scale: float) -> Rows:
    """The subspaces are random, which changes nothing in the work."""
    from bob.learn.em import GMMMachine, JFAMachine, linear_scoring

    frames = np.concatenate([extract(one, "mfcc+deltas") for one in speeches])
    tokens, mixture = tokens_of(frames, scale / 4), fit_mixture(frames[::10], 256, iterations=5)
    shape, deviations = mixture.means.shape, np.sqrt(mixture.variances)
    voices, channels, languages = (Subspace.random(rank, shape, rank) for rank in (100, 50, 0))
    factors = JointFactors(voices, Diagonal(np.full(shape, 0.25, np.float32)), channels, languages)
    speakers = np.array(
        [factors.speaker(BaumWelchStats.of(mixture, [one])) for one in islice(cycle(tokens), SPEAKERS)]
    )

    machine = GMMMachine(256)
    machine.weights, machine.means, machine.variances = mixture.arrays().values()
    bob = JFAMachine(r_U=50, r_V=100, ubm=machine)
    bob.U = (channels.loadings * deviations).reshape(50, -1).T
    scores = {}

    def ours() -> None:
        batches = (tokens[at : at + 32] for at in range(0, len(tokens), 32))
        scored = parallel.run(
            lambda batch: factors.scores(BaumWelchStats.of(mixture, batch), speakers), batches
        )
        scores[OURS] = np.concatenate(list(scored))

    def theirs() -> None:
        # Its own `score` estimates the channel again for every speaker; this does it once for each token.
        statistics = list(parallel.run(machine.acc_stats, tokens))
        offsets = np.reshape(list(parallel.run(lambda one: bob.estimate_ux([one]), statistics)), (-1, *shape))
        scores["bob"] = linear_scoring(
            mixture.means + speakers * deviations, machine, statistics, offsets, True
        ).T

    label = f"JFA statistics and scores, {SPEAKERS} speakers × {len(tokens):,} tokens"
    yield from compared(label, {OURS: ours, "bob.learn.em": theirs})
    np.testing.assert_allclose(scores["bob"], scores[OURS], atol=0.01)


def tokens_of(frames: Array, scale: float) -> list[Array]:
    starts = np.linspace(0, len(frames) - TOKEN_FRAMES, int(1000 * scale)).astype(int)
    return [frames[start : start + TOKEN_FRAMES] for start in starts]


PARTS = {kind: partial(spectral, kind) for kind in ("fbank", "mfcc")}
PARTS |= {part.__name__: part for part in (prediction, ubm, scoring, jfa)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=read_manifest)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; by default, all")
    parser.add_argument("--scale", type=float, default=1, help="a share of the work, for a quick look")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"no part called {', '.join(sorted(unknown))}")
    warnings.simplefilter("ignore", ConvergenceWarning)
    heard = list(parallel.run(lambda one: one.speech(), arguments.manifest[: int(400 * arguments.scale)]))
    with tempfile.TemporaryDirectory() as scratch:
        rows = [
            row
            for name in arguments.parts or PARTS
            for row in PARTS[name](heard, Path(scratch), arguments.scale)
        ]
    print_table(["work", "peer", "peer, s", "samevoice, s", "ratio"], rows)
