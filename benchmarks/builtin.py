"""The small encoder beside `builtin` and Resemblyzer, on unseen speakers through unseen channels.

    python -m benchmarks.small_encoder corpora

zh-en is split into three folds, each scored with a back end fitted without it. Sentences are those of the
background speakers that are kept for testing. Resemblyzer is given the speech that our detector finds, and is
scored by cosine; it needs `pip install resemblyzer`.
"""

import argparse
import zlib
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np
from recipes.back_end.utterances import ENROLMENTS, Utterance, corpora

from benchmarks.timing import print_table
from recipes.back_end.fit import FOLDS, domains, fit_model, fold_of, without_fold
from recipes.back_end.measure import Tally, enrolled_by_language, scorer
from recipes.material.pools import TEST_FOLD, decoded
from recipes.material.speakers import TESTING, is_kept_out, third_of
from recipes.material.unseen_channels import room, telephone, with_noise
from samevoice import Audio, AudioError, Model, load_model, parallel, read_manifest, read_speech
from samevoice.audio import RATE
from samevoice.encoders.base import Encoder
from samevoice.models.development import Sample, by_speaker
from samevoice.systems.neural import NeuralSystem

# The channels of the enrolments and of the tests.
CONDITIONS = {
    "clean": ("clean", "clean"),
    "rooms and noise": ("clean", "noisy room"),
    "telephone": ("clean", "telephone"),
    "all in one room": ("one room", "one room"),
    "all on one line": ("telephone", "telephone"),
}


@dataclass(frozen=True)
class Resemblyzer(Encoder):
    def encode_batch(self, windows, hops=1):
        from resemblyzer.audio import normalize_volume

        embeddings = [_voice_encoder().embed_utterance(normalize_volume(one, -30)) for one in windows]
        return np.array(embeddings), np.zeros((len(windows), 0)), np.zeros((len(windows), 0))


@cache
def _voice_encoder():
    import resemblyzer
    import torch

    torch.set_num_threads(1)
    return resemblyzer.VoiceEncoder("cpu", verbose=False)


def through(channel, noises, recording):
    samples, rng = (
        next(decoded([recording.path])),
        np.random.default_rng(zlib.crc32(recording.digest.encode())),
    )
    if channel == "noisy room":
        samples = with_noise(room(samples, rng), noises[rng.integers(len(noises))], rng.uniform(8, 18))
    elif channel == "one room":
        samples = room(samples, np.random.default_rng(1))
    elif channel == "telephone":
        samples = telephone(samples, rng)
    return read_speech(Audio(samples, RATE))


def listed(folder):
    """Each recording with its role and its domain."""
    for one in read_manifest(folder / "zh-en/manifest.csv"):
        yield one, one.role, "bilingual"
    for name, own in by_speaker(read_manifest(folder / "background/manifest.csv")).items():
        if is_kept_out(own) and third_of(name) == TESTING and len({one.language for one in own}) == 1:
            for number, one in enumerate(own[: ENROLMENTS + 3]):
                yield one, "enrol" if number < ENROLMENTS else "test", one.language


def represented(models, noises, item):
    """By channel, an utterance for each model. A recording with no speech found is left out for all."""
    recording, role, domain = item
    found = {}
    for channel in {pair[role == "test"] for pair in CONDITIONS.values()}:
        try:
            speech = through(channel, noises, recording)
        except AudioError:
            continue
        samples = (model.represent(speech, enrolling=role == "enrol") for model in models)
        found[channel] = [
            Utterance(role, domain, Sample(one, recording.speaker, recording.language, channel), [])
            for one in samples
        ]
    return found


def figures(groups, cross):
    """`groups` are models with the utterances to try them on."""

    def tally(size):
        total = Tally()
        for model, utterances in groups:
            tests = [one.clean for one in utterances if one.role == "test"]
            total.add(enrolled_by_language(utterances, tests, size), scorer(model), model)
        return total

    whole, small = tally(None), [tally(size) for size in (1, 5)]
    rates = [f"{whole.eer():.2f}", f"{whole.eer(cross_targets=True):.2f}" if cross else ""]
    if groups[0][0].calibration is None:
        return [*rates, "", ""]
    return [
        *rates,
        *(", ".join(f"{one.share(what):.1f}" for one in small) for what in ("named", "strangers")),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpora", type=Path)
    given = parser.parse_args()
    data = corpora("small", given.corpora / "zh-en/manifest.csv", given.corpora / "background/manifest.csv")
    folds = fold_of(data.bilingual)
    others = [
        load_model("builtin"),
        Model("Resemblyzer", NeuralSystem(Resemblyzer("", "", "cpu")), None),
    ]
    by_fold = [[fit_model("small", without_fold(data, fold)) for fold in range(FOLDS)]]
    by_fold += [[model] * FOLDS for model in others]
    noises = list(decoded(sorted((given.corpora / "sounds").rglob(f"{TEST_FOLD}-*.opus"))))
    work = partial(represented, [models[0] for models in by_fold], noises)
    done = list(parallel.run(work, listed(given.corpora)))
    rows = []
    for corpus in ("zh-en", "sentences"):
        for condition, channels in CONDITIONS.items():
            for index, models in enumerate(by_fold):
                chosen = [
                    one[channel][index]
                    for one in done
                    for role, channel in zip(("enrol", "test"), channels, strict=True)
                    if channel in one and one[channel][index].role == role
                ]
                if corpus == "zh-en":
                    parts = [
                        [one for one in chosen if folds.get(one.clean.speaker) == n] for n in range(FOLDS)
                    ]
                    groups = list(zip(models, parts, strict=True))
                else:
                    groups = [(models[0], part) for part in domains(chosen) if part[0].domain != "bilingual"]
                rows.append([corpus, condition, models[0].name, *figures(groups, corpus == "zh-en")])
    columns = ["EER", "hard EER", "members named, of 1 and of 5", "strangers named, by 1 and by 5"]
    print_table(["speakers", "condition", "model", *columns], rows)


if __name__ == "__main__":
    main()
