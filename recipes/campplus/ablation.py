"""Print the tables of docs/accuracy.md: campplus cross-validated by speaker, and what each stage is worth.

    python recipes/campplus/ablation.py corpora/zh-en/manifest.csv corpora/background/manifest.csv YARDSTICK

YARDSTICK is a Python file whose CONDITIONS map "2s" and "telephone" to functions of (samples, generator)
that return samples and their rate. Its telephone channel is not among those used in fitting.
"""

import argparse
import runpy
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from alternatives import lid_norm_scores, pr_norm_embeddings
from fit import FOLDS, PARTS, covariances, domains, fit_model, fold_of, grouped
from measure import Tally, enrolled_by_language, scorer
from takes import Take, background_takes, bilingual_takes, third_of

from samevoice import parallel
from samevoice.audio import Audio, decode, read_speech
from samevoice.audio.channels import degrade
from samevoice.cache import digest, remember
from samevoice.corpus.manifests import read_manifest
from samevoice.models.development import Development, Sample
from samevoice.models.model import OTHER_LANGUAGES, Model, Representation
from samevoice.systems.embedding import Embedding

CONDITIONS = ["clean", "2s", "telephone"]
COSINE = Model("cosine", Embedding.plain("campplus"), None)


def row(*cells) -> None:
    print(
        "|",
        " | ".join(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells),
        "|",
        flush=True,
    )


def header(title: str, *columns: str) -> None:
    print(f"\n{title}\n")
    row(*columns)
    print("|---" * len(columns) + "|")


def test_sample(outside: dict, condition: str, recording) -> Sample:
    def compute():
        if condition not in outside:
            return COSINE.system.represent(degrade(recording.speech(), condition))
        samples = np.concatenate(list(decode(recording.audio))).astype(float)
        rng = np.random.default_rng(int(recording.digest[:8], 16))
        return COSINE.system.represent(read_speech(Audio(*outside[condition](samples, rng))))

    arrays = remember("campplus-tests-1", digest(recording.digest, condition), compute)
    heard = Representation(arrays, float(arrays["seconds"]), float(arrays["bandwidth"]))
    return Sample(heard, recording.speaker, recording.language, condition)


def without(takes: list[Take], *, condition: str = "", array: str = "") -> list[Take]:
    def stripped(sample: Sample) -> Sample:
        arrays = {name: value for name, value in sample.representation.arrays.items() if name != array}
        return sample._replace(representation=replace(sample.representation, arrays=arrays))

    return [
        one._replace(
            clean=stripped(one.clean), degraded=[x for x in one.degraded if x.condition != condition]
        )
        for one in takes
    ]


class Study:
    def __init__(self, bilingual: Path, background: Path, yardstick: Path) -> None:
        self.recordings = read_manifest(bilingual)
        self.bilingual, self.background = bilingual_takes(bilingual), background_takes(background)
        self.examples = bilingual_takes(Path(__file__).parents[2] / "examples/manifest.csv")
        self.folds = fold_of(self.bilingual)
        outside = runpy.run_path(str(yardstick))["CONDITIONS"]
        tests = [one for one in self.recordings if one.role == "test"]
        self.tests = {
            condition: list(parallel.run(partial(test_sample, outside, condition), tests))
            for condition in ("2s", "telephone", "room")
        } | {"clean": [one.clean for one in self.bilingual if one.role == "test"]}
        self.unseen = [one for one in self.background if third_of(one.clean.speaker) == 2]
        self.models = self.fit()

    def fit(self, change=lambda takes: takes, **choices) -> list[Model]:
        rests = (
            [one for one in self.bilingual if self.folds[one.clean.speaker] != fold] for fold in range(FOLDS)
        )
        return [fit_model(change(rest), change(self.background), **choices) for rest in rests]

    def in_fold(self, fold: int, items: list) -> list:
        return [one for one in items if self.folds[getattr(one, "clean", one).speaker] == fold]

    def tally(self, models, condition, *, size=None, normalise=True, takes=None) -> Tally:
        tally = Tally()
        for fold, model in enumerate(models):
            enrolled, tests = (
                self.in_fold(fold, takes or self.bilingual),
                self.in_fold(fold, self.tests[condition]),
            )
            tally.add(enrolled_by_language(enrolled, tests, size), scorer(model, normalise), model)
        return tally

    def sentences(self, model: Model, *, size=None, normalise=True) -> Tally:
        tally = Tally()
        for takes in domains([one for one in self.unseen if one.domain != "multilingual"]):
            tests = [one.clean for one in takes if one.role == "test"]
            tally.add(enrolled_by_language(takes, tests, size), scorer(model, normalise), model)
        return tally

    def spanish(self, model: Model, normalise: bool) -> str:
        """The mean ratio of Allison Smith's Spanish against her English, among the example voices."""
        enrolled = grouped(
            (one.clean for one in self.examples if one.role == "enrol"), lambda one: one.speaker
        )
        tests = [one.clean for one in self.examples if one.clean.language == "es"]
        gallery = Development(list(enrolled.values()), tests)
        return (
            f"{scorer(model, normalise)(gallery)[gallery.labels()[0]].mean():.1f}"
            if model.calibration
            else "-"
        )

    def stages(self) -> None:
        def show(name, models, normalise=True, takes=None):
            tallies = [self.tally(models, one, normalise=normalise, takes=takes) for one in CONDITIONS]
            sentences = self.sentences(models[0], normalise=normalise).eer()
            hard = [tally.eer(cross_targets=True) for tally in tallies]
            row(
                name,
                *hard,
                f"{tallies[2].share('accuracy'):.1f}",
                tallies[0].eer(),
                sentences,
                self.spanish(models[0], normalise),
            )

        header(
            "Stages",
            "",
            *(f"hard EER, {one}" for one in CONDITIONS),
            "telephone accuracy",
            "same-language EER",
            "EER, sentences",
            "Spanish LLR",
        )
        show("plain cosine", [COSINE] * FOLDS, takes=without(self.bilingual, array="telephone"))
        show("campplus", self.models)
        for part in PARTS:
            show(f"no whitening of {part}", self.fit(parts=PARTS | {part: 0}))
        show("no whitening", self.fit(parts={}))
        single = partial(without, array="telephone")
        show("no telephone copy", self.fit(single), takes=single(self.bilingual))
        show("no language in the calibration", self.fit(identify=False))
        show("no gallery normalisation", self.models, normalise=False)
        show("fitted with no bilingual speaker", [fit_model([], self.background)] * FOLDS)

        header("A kind of channel left out of all fitting", "", "hard EER, rooms")
        row("plain cosine", self.tally([COSINE] * FOLDS, "room").eer(cross_targets=True))
        row(
            "campplus",
            self.tally(self.fit(partial(without, condition="room")), "room").eer(cross_targets=True),
        )

    def decisions(self) -> None:
        header(
            "Decisions", "", "speakers", "Cllr", "minDCF", "actual DCF", "members named", "strangers accepted"
        )
        for condition in [*CONDITIONS, "sentences"]:
            for size in (1, 2, 5, 20) if condition == "sentences" else (1, 2, 5, 11):
                if condition == "sentences":
                    tally = self.sentences(self.models[0], size=size)
                else:
                    tally = self.tally(self.models, condition, size=size)
                strangers = tally.share("strangers") if tally.lists["strangers"] else "-"
                row(
                    condition,
                    size,
                    *(f"{cost:.3f}" for cost in tally.costs()),
                    f"{tally.share('named'):.1f}",
                    strangers,
                )

    def lid_norm(self) -> None:
        header("Enrolment in both languages", "", *(f"EER, {one}" for one in CONDITIONS))
        scorers = {
            "one pooled voiceprint": lambda model, gallery: gallery.trials(model).scores,
            "LID-norm": partial(lid_norm_scores, languages=sorted({one.language for one in self.recordings})),
        }
        for name, score in scorers.items():
            tallies = {condition: Tally() for condition in CONDITIONS}
            for fold, model in enumerate(self.models):
                enrolled = [one.clean for one in self.in_fold(fold, self.bilingual) if one.role == "enrol"]
                speakers = list(grouped(enrolled, lambda one: one.speaker).values())
                for condition, tally in tallies.items():
                    gallery = Development(speakers, self.in_fold(fold, self.tests[condition]))
                    tally.add([gallery], partial(score, model), model)
            row(name, *(tally.eer() for tally in tallies.values()))

    def pr_norm(self) -> None:
        header("Weights on frames, 2 s tests", "", "hard EER", "separation")
        directions = np.linalg.eigh(covariances([], self.background)["language groups"])[1][:, -10:]
        tests = [one for one in self.recordings if one.role == "test"]
        pooled = list(parallel.run(lambda one: pr_norm_embeddings(one.speech().cut(0, 2), directions), tests))
        for weighting in pooled[0]:
            self.tests[weighting] = [
                sample._replace(
                    representation=replace(heard, arrays=heard.arrays | {"embedding": vectors[weighting]})
                )
                for sample, vectors in zip(self.tests["2s"], pooled, strict=True)
                for heard in [sample.representation]
            ]
            tally = self.tally(self.models, weighting)
            targets, impostors = np.array(tally.lists[True, True]), np.array(tally.lists[False, False])
            separation = (targets.mean() - impostors.mean()) / np.sqrt((targets.var() + impostors.var()) / 2)
            row(weighting, tally.eer(cross_targets=True), separation)

    def languages(self) -> None:
        header("Languages", "language", "clips", "first choice right", "named rightly", "named wrongly")
        model = self.models[0]
        known = model.identifier.classes.tolist()
        groups = grouped(
            (one.clean for one in self.unseen),
            lambda one: one.language if one.language in known else OTHER_LANGUAGES,
        )
        groups |= {f"zh-en {name}": self.in_fold(0, self.tests[name]) for name in CONDITIONS}
        for name, samples in sorted(groups.items()):
            heard = [(model.identified(one.representation), one.language) for one in samples]
            first = np.mean([known[one.languages.argmax()] in (truth, name) for one, truth in heard])
            right = np.mean([model.language(one) == truth for one, truth in heard])
            wrong = np.mean([model.language(one) not in (truth, None) for one, truth in heard])
            row(name, len(samples), *(f"{100 * share:.0f}" for share in (first, right, wrong)))

    def multilingual(self) -> None:
        header("The background's multilingual speakers", "", "hard EER", "Cllr")
        others = grouped(
            (one.clean for one in self.unseen if one.domain != "multilingual"), lambda one: one.language
        )
        speakers = grouped(
            (one.clean for one in self.background if one.domain == "multilingual"), lambda one: one.speaker
        )
        galleries = []
        for own in speakers.values():
            main, *rest = sorted(grouped(own, lambda one: one.language).values(), key=len, reverse=True)
            peers = list(grouped(others[main[0].language], lambda one: one.speaker).values())[:20]
            tests = [samples[0] for samples in rest] + [peer[-1] for peer in peers[1::2]]
            galleries.append(Development([main[:3], *(peer[:3] for peer in peers[::2])], tests))
        for model in (COSINE, self.models[0]):
            tally = Tally().add(galleries, scorer(model), model)
            row(model.name, tally.eer(cross_targets=True), tally.costs()[0] if model.calibration else "-")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in ("bilingual", "background", "yardstick"):
        parser.add_argument(name, type=Path)
    tables = ["stages", "decisions", "lid_norm", "pr_norm", "languages", "multilingual"]
    parser.add_argument("--tables", nargs="+", choices=tables, default=tables)
    arguments = parser.parse_args()
    study = Study(arguments.bilingual, arguments.background, arguments.yardstick)
    for table in arguments.tables:
        getattr(study, table)()
