"""Fits the head that turns whisper-tiny's output into languages. No weight of Whisper's enters the result.

    python -m recipes.languages corpora/background/manifest.csv

It needs `samevoice models pull languages`.
"""

import argparse
import csv
import random
import zlib
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import langcodes
import numpy as np
from scipy.optimize import minimize

from samevoice import AudioError, read_speech
from samevoice.arrays import Array, Arrays
from samevoice.audio.channels import degrade
from samevoice.cache import digest, remember
from samevoice.corpus.languages import language_code
from samevoice.language.whisper.head import SHIPPED, Head, log_softmax, whisper_scores
from samevoice.language.whisper.identifier import hear
from samevoice.learning.whitening import within_covariance

# In the order of Whisper's tokens.
WHISPER = [
    language_code(code)
    for code in """
    en zh de es ru ko fr ja pt tr pl ca nl ar sv it id hi fi vi he uk el ms cs ro da hu ta no th ur hr bg lt
    la mi ml cy sk te fa lv bn sr az sl kn et mk br eu is hy ne mn bs kk sq sw gl mr pa si km sn yo so af oc
    ka be tg sd gu am yi lo uz fo ht ps tk nn mt sa lb my bo tl mg as tt haw ln ha ba jw su""".split()  # noqa: SIM905
]
TOKENS = {code: index for index, code in enumerate(WHISPER)} | {"yue": WHISPER.index("zh")}
CONDITIONS = ["telephone", "telephone", "room", "noise", "microphone", "short"]
CLIPS, CLIPS_OF_LARGEST = 100, {"en": 200, "zh": 200}  # of a language, from each source
FOLDS = 5
PENALTY, SHRINKAGE = 50, 2
HIDDEN = 0.15  # how often a language must do without its linear part, as those with no speech always do
REGRESSION_SHARE, WHISPER_SHARE = 0.75, 0.5
PRIOR_POWER, FEWEST_SPEAKERS = 0.5, 10**6
# Whisper is shy of Spanish. This is the most that keeps the large languages under 2% of wrong names.
SPANISH_FACTOR = 6


def heard_clips(manifest: Path) -> Arrays:
    """What Whisper makes of each clip, clean and through a channel. Each array has a row for each."""
    return remember("languages", digest(manifest.read_bytes()), partial(_heard_clips, manifest))


def _heard_clips(manifest: Path) -> Arrays:
    listed = list(csv.DictReader(manifest.read_text(encoding="utf-8").splitlines()))
    random.Random(0).shuffle(listed)
    taken, rows, rng = Counter(), [], np.random.default_rng(0)
    for one in listed:
        taken[group := (one["language"], one["source"])] += 1
        if taken[group] > CLIPS_OF_LARGEST.get(one["language"], CLIPS):
            continue
        with suppress(AudioError):
            clean = read_speech(manifest.parent / one["path"])
            degraded = degrade(clean.cut(0, 6), channel := str(rng.choice(CONDITIONS)))
            if rng.random() < 0.4:
                degraded = degraded.cut(0, rng.uniform(1, 3))
            for condition, speech in ("clean", clean), (channel, degraded):
                about = one["path"], one["speaker"], one["language"], one["source"], condition
                rows.append((*about, speech.seconds, *hear(speech)))
    names = ["path", "speaker", "language", "source", "condition", "seconds", "logits", "cues"]
    return {name: np.array(column) for name, column in zip(names, zip(*rows, strict=True), strict=True)}


def fold_of(speakers: Array) -> Array:
    return np.array([zlib.crc32(speaker.encode()) % FOLDS for speaker in speakers])


def only(clips: Arrays, rows: Array) -> Arrays:
    return {name: column[rows] for name, column in clips.items()}


def fit(clips: Arrays) -> Head:
    """The regression is blended with Whisper's own opinion.

    Alone it does better on the corpus, but far worse on other channels: it takes the ways in which each
    language happened to be recorded for marks of the language.
    """
    head = _regression(clips, WHISPER + sorted(set(clips["language"]) - set(WHISPER)))
    borrowed = np.arange(len(head.languages)) >= len(WHISPER)  # these have no token of their own
    return replace(
        head,
        scale=np.array(REGRESSION_SHARE * head.scale + WHISPER_SHARE),
        weights=(REGRESSION_SHARE * head.weights).astype(np.float16).astype(np.float32),  # a smaller file
        bias=(REGRESSION_SHARE * head.bias - WHISPER_SHARE * borrowed).astype(np.float32),
    )


def _regression(clips: Arrays, languages: list[str]) -> Head:
    """Multinomial logistic regression on whitened cues, on top of Whisper's own scores."""
    heard, truth = np.unique([languages.index(one) for one in clips["language"]], return_inverse=True)
    tokens = np.array([TOKENS.get(one, -1) for one in languages])
    mean, deviation = clips["cues"].mean(axis=0), clips["cues"].std(axis=0)
    standard = (clips["cues"] - mean) / deviation
    variances, directions = np.linalg.eigh(within_covariance(standard, truth.tolist()))
    whitening = (directions * (variances + SHRINKAGE) ** -0.5).astype(np.float32)
    # The constant and Whisper's scores are scaled so that the search needs few steps.
    inputs = np.c_[standard @ whitening, np.full(len(truth), 3, np.float32)]
    own = whisper_scores(clips["logits"], tokens[heard]) / 10
    lacking = tokens[heard] < 0
    shown = (np.random.default_rng(0).random(own.shape) > HIDDEN) | lacking
    start = np.where(lacking, -3, 0).astype(np.float32)  # a usual score for a language that Whisper has
    rows, counts = np.arange(len(truth)), _balance(clips)

    def loss(parameters: Array) -> tuple[float, Array]:
        scale, weights = np.float32(parameters[0]), parameters[1:].reshape(-1, len(heard)).astype(np.float32)
        logs = log_softmax(scale * own + start + shown * (inputs @ weights))
        errors = np.exp(logs)
        errors[rows, truth] -= 1
        errors *= counts[:, None]
        slopes = inputs.T @ (errors * shown) + PENALTY * weights
        value = PENALTY / 2 * (weights**2).sum() - counts @ logs[rows, truth]
        return float(value), np.r_[(errors * own).sum(), slopes.ravel()].astype(float)

    first = np.r_[5, np.zeros(inputs.shape[1] * len(heard))]
    best = minimize(loss, first, jac=True, method="L-BFGS-B", options={"maxiter": 50}).x
    fitted = best[1:].reshape(-1, len(heard))
    weights, bias = np.zeros((len(mean), len(languages)), np.float32), np.zeros(len(languages))
    weights[:, heard] = whitening @ fitted[:-1] / deviation[:, None]
    bias[heard] = start + 3 * fitted[-1] - mean @ weights[:, heard]
    scale = np.array(best[0] / 10, np.float32)
    return Head(np.array(languages), tokens, scale, weights, bias.astype(np.float32), log_priors(languages))


def _balance(clips: Arrays) -> Array:
    """Weights under which the languages count alike, but for those with very few clips."""
    _, truth, counts = np.unique(clips["language"], return_inverse=True, return_counts=True)
    weights = 1 / np.maximum(counts, CLIPS)[truth]
    return (weights / weights.mean()).astype(np.float32)


def log_priors(languages: list[str]) -> Array:
    """By the number of each language's speakers in the world, as Unicode's CLDR counts them."""
    speakers = np.maximum([langcodes.get(one).speaking_population() for one in languages], FEWEST_SPEAKERS)
    factors = np.where(np.array(languages) == "es", SPANISH_FACTOR, 1)
    return log_softmax(np.log(factors * speakers**PRIOR_POWER)).astype(np.float32)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("--output", type=Path, default=SHIPPED)
    arguments = parser.parse_args()
    np.savez_compressed(arguments.output, **fit(heard_clips(arguments.manifest)).arrays())
