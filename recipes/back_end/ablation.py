"""Print the tables of docs/accuracy.md: a back end cross-validated by speaker, and what each stage is worth.

python -m recipes.back_end.ablation ENCODER CORPORA DEBIAN WORK
"""

import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import soundfile

from recipes.back_end.alternatives import lid_norm_scores, pr_norm_embeddings
from recipes.back_end.fit import Design, covariances, fit_model, gallery, without
from recipes.back_end.measure import Tally, header, row, scorer
from recipes.back_end.study import CONDITIONS, Study, print_tables
from recipes.back_end.takes import WHOLE, Takes, through
from recipes.material.pools import decoded
from samevoice import Model, Recording, adapt, parallel, read_manifest
from samevoice.audio import RATE
from samevoice.systems.neural import NeuralSystem

_COLUMNS = ("clean", "2 s", "telephone", "rooms and noise")


def stages(study: Study) -> None:
    def show(name: str, models: list[Model], normalise: bool = True, on: Study = study) -> None:
        tallies = [on.bilinguals(models, condition, normalise=normalise) for condition in _COLUMNS]
        first = scorer(models[0], normalise)
        spanish = Tally().add([on.allison()], first, models[0])
        row(
            name,
            *(tally.eer(cross_targets=True) for tally in tallies),
            f"{tallies[2].share('accuracy'):.1f}",
            Tally().add(on.multilingual(), first, models[0]).eer(cross_targets=True),
            on.sentences(models[0], "clean", normalise=normalise).eer(),
            f"{spanish.share('named'):.0f}",
        )

    header("Stages", "", *_COLUMNS, "telephone accuracy", "multilingual", "EER, sentences", "Spanish named")
    design, data = Design(), study.data
    single = Study(study.encoder, Takes(data.columns | {"telephone": data.embedding}), np.zeros(0, str))
    show(
        "plain cosine",
        [Model("cosine", NeuralSystem.plain(study.encoder), None)] * len(study.folds),
        on=single,
    )
    show(study.encoder, study.models)
    show("no whitening", study.fit(replace(design, parts={})))
    show("no telephone copy", single.models, on=single)
    show("no language in the calibration", study.fit(replace(design, language=False)))
    show("no gallery normalisation", study.models, normalise=False)
    show(
        "no ceiling", [replace(one, calibration=replace(one.calibration, tail=None)) for one in study.models]
    )
    show("fitted with no bilingual speaker", [_unaware(study)] * len(study.folds))


def costs(study: Study) -> None:
    header("Calibration", "tests", "Cllr", "minDCF", "actual DCF")
    tallies = {condition: study.bilinguals(study.models, condition) for condition in _COLUMNS}
    for name, tally in (tallies | {"sentences": study.sentences(study.models[0], "clean")}).items():
        row(name, *(f"{cost:.3f}" for cost in tally.costs()))


def adaptation(study: Study) -> None:
    """A model that never heard the bilinguals is adapted to two folds of them, and tried on the third."""
    base, recordings = _unaware(study), read_manifest(study.corpora / "zh-en/manifest.csv")
    header("Adapting", "condition", "model", "saved", "hard EER", "Cllr", "strangers named", "members named")
    for condition in ("clean", "all in one room", "all on one line"):
        with tempfile.TemporaryDirectory() as folder:
            heard = partial(_recorded, CONDITIONS[condition][0], study.corpora, Path(folder))
            theirs = list(parallel.run(heard, [one for one in recordings if one.path.stem[-1] in "123"]))
            adapted = [
                adapt([one for one in theirs if one.speaker not in fold], base).model for fold in study.folds
            ]
        for name, models in {
            "before": [base] * len(adapted),
            "after": [one or base for one in adapted],
        }.items():
            whole, small = (study.bilinguals(models, condition, size) for size in (None, 5))
            saved = f"{sum(map(bool, adapted))} of {len(adapted)}" if name == "after" else ""
            row(
                condition,
                name,
                saved,
                whole.eer(True),
                f"{whole.costs()[0]:.3f}",
                small.share("strangers"),
                small.share("named"),
            )


def lid_norm(study: Study) -> None:
    header("Enrolment in both languages", "", *(f"EER, {one}" for one in _COLUMNS[:3]))
    scorers = {
        "one pooled voiceprint": lambda model, enrolled: enrolled.trials(model).scores,
        "LID-norm": partial(lid_norm_scores, languages=["en", "zh"]),
    }
    for name, score in scorers.items():
        tallies = {condition: Tally() for condition in _COLUMNS[:3]}
        for fold, model in zip(study.folds, study.models, strict=True):
            own = study.data.where(speaker=fold)
            for condition, tally in tallies.items():
                _, channel, length = CONDITIONS[condition]
                both = gallery(
                    own.where(role="enrol", channel="clean"),
                    own.where(role="test", channel=channel, length=length),
                )
                tally.add([both], partial(score, model), model)
        row(name, *(tally.eer() for tally in tallies.values()))


def pr_norm(study: Study) -> None:
    """For CAM++ alone."""
    header("Weights on frames, 2 s tests", "", "hard EER")
    directions = np.linalg.eigh(covariances(study.data)["language groups"])[1][:, -10:]
    tests = [one for one in read_manifest(study.corpora / "zh-en/manifest.csv") if one.role == "test"]
    pooled = list(parallel.run(lambda one: pr_norm_embeddings(one.speech().cut(0, 2), directions), tests))
    short = study.data.where(corpus="zh-en", role="test", channel="clean", length=2)
    enrolments = study.data.where(corpus="zh-en", role="enrol", length=WHOLE)
    for weighting in pooled[0]:
        weighted = Takes(
            short.columns | {"embedding": np.array([one[weighting] for one in pooled], np.float32)}
        )
        tally = Study(study.encoder, enrolments + weighted, np.zeros(0, str)).bilinguals(study.models, "2 s")
        row(weighting, tally.eer(cross_targets=True))


def _unaware(study: Study) -> Model:
    return fit_model(study.encoder, without(study.data, np.concatenate(study.folds)))


def _recorded(channel: str, corpora: Path, folder: Path, one: Recording) -> Recording:
    samples = through(
        channel, next(decoded([one.path])), np.random.default_rng(int(one.digest[:8], 16)), corpora
    )
    soundfile.write(path := folder / f"{one.digest}.wav", samples, RATE)
    return Recording(path, one.speaker, one.language)


if __name__ == "__main__":
    print_tables(__doc__, (stages, costs, adaptation, lid_norm, pr_norm))
