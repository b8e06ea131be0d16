"""Checks that a recording holds one voice, as it is represented for enrolling or scoring.

1. The encoder's one pass also gives an embedding around every 0.2 s. `builtin` serves other systems.
2. Those are clustered, and clusters that are alike are merged. Most recordings end here.
3. Each remaining cluster is represented afresh, and those that a calibrated neural model cannot tell apart
   are merged: the user's own if it is one, or else the best that is installed. Its back end allows for a
   change of language or of channel, which the bare embeddings do not.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from samevoice import parallel
from samevoice.arrays import Array
from samevoice.audio import AudioLike, Speech, read_speech
from samevoice.audio.regions import describe, regions_of
from samevoice.audio.speech import FRAMES_PER_SECOND
from samevoice.encoders.pretrained import PRETRAINED, best_installed, open_encoder
from samevoice.errors import SeveralVoices
from samevoice.files import PARAMETERS, models_folder
from samevoice.learning.k_means import spherical_k_means
from samevoice.learning.viterbi import best_labels
from samevoice.learning.whitening import unit_length
from samevoice.models.model import Model, Representation
from samevoice.models.store import read_model

MAIN_SHARE = 0.8  # of the speech, that one voice must hold for the recording to be used
_MOST_OVERLAP = 0.55  # of the speech; the detector marks some in one voice, above all in a room that echoes
_LEAST_SECONDS = 1.0  # of a voice
_MOST_CLUSTERS = 6
_SWITCH = 0.25  # the cost of a change of voice, in cosines of one hop
_NOISE_SECONDS = 1.0  # of speech whose embedding is half noise
_ALIKE = 0.9
# Two clusters are one voice unless their log-likelihood ratio is below a limit, which is lower the shorter
# one of them is: clustering picks out the oddest moments of a voice, and a short cluster may be no more.
_LIMIT, _DOUBT, _MOST_LIMIT = 6.5, 12.5, 1.5  # the first, less the second over the root of the seconds
_REPEATED, _REPEAT_HOPS = 0.93, 7  # a cosine between windows that do not overlap
_JUDGED_SECONDS = 12  # of each cluster
_SHOWN_REGIONS = 4


class OneVoice(NamedTuple):
    speech: Speech
    representation: Representation
    warning: str | None


def one_voice(model: Model, audio: AudioLike, *, enrolling: bool = False, force: bool = False) -> OneVoice:
    """A recording's main voice, alone. With none it raises `SeveralVoices`, or with `force` takes all."""
    speech = read_speech(audio)
    arrays, track = model.system.represent_tracked(speech, enrolling)
    voices, warnings = _voices(model, speech, track), []
    if several := _several(speech, voices):
        if not force:
            by_channel = "--channel, " if len(_by_channel(speech)) > 1 else ""
            advice = f"choose one with {by_channel}--start and --end, or see who speaks when with timeline"
            raise SeveralVoices(speech.name, f"{several}; {advice}")
        warnings.append(several)
    elif len(voices) > 1:
        warnings.append(f"has another voice at {_times(speech, ~voices[0])}, so only the main one was used")
        speech = speech.only(voices[0])
        arrays, _ = model.system.represent_tracked(speech, enrolling)
    if speech.clipping > 0.5:
        warnings.append("is heavily clipped, so it is weak evidence")
    return OneVoice(speech, model.completed(arrays, speech), "; ".join(warnings) or None)


def _voices(model: Model, speech: Speech, track: Array | None) -> list[Array]:
    """A mask over the frames for each voice, the one that says most first."""
    if speech.seconds >= 2.5 * _LEAST_SECONDS:
        voices = _judged(model, speech, _by_channel(speech), None)
        if len(voices) < 2:
            if track is None:
                _, track = _shipped("builtin", models_folder()).system.represent_tracked(speech, False)
            assert track is not None
            track = unit_length(track)
            voices = _judged(model, speech, _by_sound(speech, track), track)
        if len(voices) > 1:
            return sorted(voices, key=lambda voice: -np.count_nonzero(voice & speech.active))
    return [np.ones(len(speech.active), bool)]


@cache
def _shipped(name: str, downloads: Path) -> Model:
    """`downloads` is only part of the key: an open encoder keeps the path of its weights."""
    return read_model(PARAMETERS / name, name)


@cache
def _allowance(identity: str) -> float:
    """An encoder that is not in the table gets the most that any does."""
    allowances = {
        open_encoder(name).identity: row.allowance for name, row in PRETRAINED.items() if row.installed
    }
    return allowances.get(identity, max(allowances.values()))


def _by_channel(speech: Speech) -> list[Array]:
    """In a call with a party on each channel, even talk that overlaps has moments that belong to one."""
    loudest = np.where(speech.active, speech.marks["channel"], 0)
    least = max(_LEAST_SECONDS * FRAMES_PER_SECOND, 0.1 * np.count_nonzero(speech.active))
    return [loudest == channel for channel in 1 + np.flatnonzero(np.bincount(loudest)[1:] >= least)]


def _by_sound(speech: Speech, track: Array) -> list[Array]:
    hop_of_frame = np.arange(len(speech.active)) * len(track) // len(speech.active)
    seconds = np.bincount(hop_of_frame, speech.active) / FRAMES_PER_SECOND
    labels = spherical_k_means(track, min(_MOST_CLUSTERS, max(2, int(speech.seconds / 2))))
    members = _alike_merged(track, seconds, labels)
    for _ in range(2):
        if len(members) > 1:
            labels = best_labels(track @ unit_length(members @ track).T, np.full(len(track), _SWITCH))
            members = _alike_merged(track, seconds, labels)
    return list(members[:, hop_of_frame])


def _alike_merged(track: Array, seconds: Array, labels: Array) -> Array:
    """A (clusters, hops) mask. They merge by cosine, allowing for the noise in a short cluster's mean."""
    members: Array = labels == np.unique(labels)[:, None]
    while len(members) > 1:
        sizes = members @ seconds
        means = unit_length(members @ track) * np.sqrt(1 + _NOISE_SECONDS / (sizes + 0.1))[:, None]
        likeness = means @ means.T
        np.fill_diagonal(likeness, -np.inf)
        gone = sizes.argmin() if sizes.min() < _LEAST_SECONDS else likeness.max(axis=1).argmax()
        if sizes[gone] >= _LEAST_SECONDS and likeness.max() < _ALIKE:
            break
        members[likeness[gone].argmax()] |= members[gone]
        members = np.delete(members, gone, axis=0)
    return members


def _judged(model: Model, speech: Speech, clusters: list[Array], track: Array | None) -> list[Array]:
    """Merge the clusters that may be one voice. Those that came from a `track` get the doubt."""
    if len(clusters) < 2:
        return clusters
    fit_to_judge = model.calibration and model.system.identity and model.name not in PRETRAINED
    best = best_installed()
    judge = model if fit_to_judge or model.name == best else _shipped(best, models_folder())

    def part(mask: Array) -> Speech:
        return speech.only(mask).cut(0, _JUDGED_SECONDS)

    represented = list(parallel.run(judge.represent, map(part, clusters)))
    while True:
        limits = np.array(_MOST_LIMIT)
        if track is not None:
            seconds = [
                one.seconds * _novelty(track, mask) for one, mask in zip(represented, clusters, strict=True)
            ]
            doubt = _DOUBT / np.sqrt(np.minimum.outer(seconds, seconds) + 0.01)
            limits = np.minimum(_LIMIT - doubt - _allowance(judge.system.identity), _MOST_LIMIT)
        ratios = judge.pair_scores(represented) - limits
        kept, gone = divmod(int(np.where(np.tri(len(ratios)), -np.inf, ratios).argmax()), len(ratios))
        if ratios[kept, gone] < 0:
            return clusters
        clusters[kept] = clusters[kept] | clusters.pop(gone)
        if len(clusters) == 1:
            return clusters
        del represented[gone]
        represented[kept] = judge.represent(part(clusters[kept]))


def _novelty(track: Array, frames: Array) -> float:
    """The share of a cluster's start that is no repeat: a phrase said again is no new evidence."""
    hops = np.unique(
        np.flatnonzero(frames)[: _JUDGED_SECONDS * FRAMES_PER_SECOND] * len(track) // len(frames)
    )
    repeats = (track[hops] @ track[hops].T > _REPEATED) & (hops[:, None] - hops >= _REPEAT_HOPS)
    return 1 - float(repeats.any(axis=1).mean())


def _several(speech: Speech, voices: list[Array]) -> str | None:
    """Who speaks when, if there is no main voice."""
    total = int(np.count_nonzero(speech.active))
    shares = [np.count_nonzero(voice & speech.active) / max(total, 1) for voice in voices]
    if len(voices) > 1 and shares[0] < MAIN_SHARE:
        listed = (
            f"{share:.0%} of the speech at {_times(speech, voice)}{_channel(speech, voice)}"
            for voice, share in zip(voices, shares, strict=True)
        )
        return f"holds {len(voices)} voices ({'; '.join(listed)})"
    overlap = speech.marks["overlap"]
    if np.count_nonzero(overlap) > max(_MOST_OVERLAP * total, 2 * _LEAST_SECONDS * FRAMES_PER_SECOND):
        return f"holds several voices at once (at {_times(speech, overlap)})"
    return None


def _times(speech: Speech, frames: Array) -> str:
    regions = regions_of([speech.marks["time"][frames & speech.active]], pause=1)
    return describe(regions[:_SHOWN_REGIONS]) + (" and later" if len(regions) > _SHOWN_REGIONS else "")


def _channel(speech: Speech, frames: Array) -> str:
    channel = np.bincount(speech.marks["channel"][frames & speech.active]).argmax()
    return f" on channel {channel}" if channel else ""
