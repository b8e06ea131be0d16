"""`builtin` beside Resemblyzer and other models, on unseen speakers through unseen channels.

    python -m benchmarks.builtin CORPORA DEBIAN WORK [--beside MODEL...]

zh-en is split into three folds, each scored with a back end fitted without it. Sentences are those of the
background speakers that are kept for testing. Resemblyzer is given the speech that our detector finds, and is
scored by cosine; it needs `pip install resemblyzer`. `--beside` adds stored models, such as the i-vector
`builtin` of release 0.1.0.
"""

import argparse
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np

from recipes.back_end.fit import read_takes
from recipes.back_end.measure import header, row
from recipes.back_end.study import CONDITIONS, Study
from recipes.back_end.takes import Takes, plans, speech_of
from recipes.material.speakers import TESTING
from samevoice import Model, load_model, parallel
from samevoice.encoders.base import Encoder
from samevoice.systems.neural import NeuralSystem

_CONDITIONS = {name: sides for name, sides in CONDITIONS.items() if name != "2 s"}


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


class Represented(Takes):
    """The same takes, as a model of any kind represents them."""

    def representation(self, row):
        return self.represented[row]


def represented(model, corpora, plan):
    wanted = {sides[plan.labels["role"] == "test"] for sides in _CONDITIONS.values()}
    plan = plan._replace(
        takes=[
            (channel, length) for channel, length in plan.takes if channel in wanted and length not in (1, 2)
        ]
    )
    enrolling = plan.labels["role"] == "enrol"
    return [
        labels | {"represented": model.represent(speech, enrolling=enrolling)}
        for labels, speech in speech_of(plan, corpora)
    ]


def study_of(model, given, study, twins):
    tried = {*study.unseen.where(role="test").speaker, *np.concatenate(study.folds)}
    parts = plans("builtin", given.corpora, given.debian)
    chosen = (
        plan
        for name in ("bilingual", f"background-{TESTING}")
        for plan in parts[name]()
        if plan.labels["speaker"] in tried
    )
    rows = [one for own in parallel.run(partial(represented, model, given.corpora), chosen) for one in own]
    return Study(
        model.name, Represented({name: np.array([one[name] for one in rows]) for name in rows[0]}), twins
    )


def figures(tally, calibrated, cross):
    whole, small = tally(None), [tally(size) for size in (1, 5) if calibrated]
    decisions = (", ".join(f"{one.share(what):.1f}" for one in small) for what in ("named", "strangers"))
    return whole.eer(), whole.eer(cross_targets=True) if cross else "", *decisions


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in ("corpora", "debian", "work"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--beside", nargs="+", default=[])
    given = parser.parse_args(namespace=argparse.Namespace(encoder="builtin"))
    everything, twins = read_takes(given)
    ours = Study("builtin", everything, twins)
    studies = [(ours, ours.models)]
    for model in [
        *map(load_model, given.beside),
        Model("Resemblyzer", NeuralSystem(Resemblyzer("", "", "cpu")), None),
    ]:
        studies.append((study_of(model, given, ours, twins), [model] * len(ours.folds)))
    header(
        "Rates in percent",
        "speakers",
        "condition",
        "model",
        "EER",
        "hard EER",
        "named, of 1 and of 5",
        "strangers",
    )
    for corpus in ("zh-en", "sentences"):
        for condition in _CONDITIONS:
            for study, models in studies:
                tally = (
                    partial(study.bilinguals, models, condition)
                    if corpus == "zh-en"
                    else partial(study.sentences, models[0], condition)
                )
                row(
                    corpus,
                    condition,
                    Path(study.encoder).name,
                    *figures(tally, models[0].calibration, corpus == "zh-en"),
                )


if __name__ == "__main__":
    main()
