"""Print the tables of docs/accuracy.md: a back end cross-validated by speaker, and what each stage is worth.

python -m recipes.back_end.ablation campplus corpora/zh-en/manifest.csv corpora/background/manifest.csv
"""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from recipes.back_end.alternatives import lid_norm_scores, pr_norm_embeddings
from recipes.back_end.fit import (
    FOLDS,
    PARTS,
    covariances,
    domains,
    fit_model,
    fold_of,
    grouped,
    parser_of,
    without_fold,
)
from recipes.back_end.measure import Tally, enrolled_by_language, scorer
from recipes.back_end.utterances import (
    Corpora,
    Utterance,
    bilingual_plans,
    corpora,
    sample,
)
from recipes.back_end.utterances import utterances as represented_plans
from recipes.material.speakers import TESTING, third_of
from recipes.material.unseen_channels import CHANNELS
from samevoice import parallel
from samevoice.audio import RATE, Audio, Speech, decode, stream_speech
from samevoice.cache import digest, remember, source_digest
from samevoice.corpus.manifests import read_manifest
from samevoice.models.development import Development, Sample
from samevoice.models.model import OTHER_LANGUAGES, Model
from samevoice.systems.neural import NeuralSystem

CONDITIONS = ["clean", "2 s", "telephone"]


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


def test_sample(system: NeuralSystem, condition: str, recording) -> Sample:
    def compute():
        samples = np.concatenate(list(decode(recording.audio)))
        rng = np.random.default_rng(int(recording.digest[:8], 16))
        # Not `read_speech`: a test with too little speech must be scored, and not dropped.
        stretches = stream_speech(Audio(CHANNELS[condition](samples, rng), RATE))
        return system.represent(Speech.join([part for _, part in stretches]))

    key = digest(system.identity, *map(source_digest, system.modules()), recording.digest, condition)
    return sample(remember("tests", key, compute), recording, condition)


def without(utterances: list[Utterance], *, condition: str = "", array: str = "") -> list[Utterance]:
    def stripped(sample: Sample) -> Sample:
        arrays = {name: value for name, value in sample.representation.arrays.items() if name != array}
        return sample._replace(representation=replace(sample.representation, arrays=arrays))

    return [
        one._replace(
            clean=stripped(one.clean), degraded=[x for x in one.degraded if x.condition != condition]
        )
        for one in utterances
    ]


class Study:
    def __init__(self, encoder: str, bilingual: Path, background: Path) -> None:
        self.encoder, self.cosine = encoder, Model("cosine", NeuralSystem.plain(encoder), None)
        self.recordings, self.data = read_manifest(bilingual), corpora(encoder, bilingual, background)
        self.bilingual, self.background, _ = self.data
        examples = bilingual_plans(Path(__file__).parents[2] / "examples/manifest.csv")
        self.examples, self.folds = represented_plans(encoder, examples), fold_of(self.bilingual)
        tests = [one for one in self.recordings if one.role == "test"]
        self.tests = {
            condition: list(parallel.run(partial(test_sample, self.cosine.system, condition), tests))
            for condition in ("2 s", "telephone", "room")
        } | {"clean": [one.clean for one in self.bilingual if one.role == "test"]}
        self.unseen = [one for one in self.background if third_of(one.clean.speaker) == TESTING]
        self.models = self.fit()

    def fit(self, change=lambda utterances: utterances, **choices) -> list[Model]:
        rests = (Corpora(*map(change, without_fold(self.data, fold))) for fold in range(FOLDS))
        return [fit_model(self.encoder, rest, **choices) for rest in rests]

    def in_fold(self, fold: int, items: list) -> list:
        return [one for one in items if self.folds[getattr(one, "clean", one).speaker] == fold]

    def tally(self, models, condition, *, size=None, normalise=True, utterances=None) -> Tally:
        tally = Tally()
        for fold, model in enumerate(models):
            enrolled, tests = (
                self.in_fold(fold, utterances or self.bilingual),
                self.in_fold(fold, self.tests[condition]),
            )
            tally.add(enrolled_by_language(enrolled, tests, size), scorer(model, normalise), model)
        return tally

    def sentences(self, model: Model, *, size=None, normalise=True) -> Tally:
        tally = Tally()
        for utterances in domains([one for one in self.unseen if one.domain != "multilingual"]):
            tests = [one.clean for one in utterances if one.role == "test"]
            tally.add(enrolled_by_language(utterances, tests, size), scorer(model, normalise), model)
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
        def show(name, models, normalise=True, utterances=None):
            tallies = [
                self.tally(models, one, normalise=normalise, utterances=utterances) for one in CONDITIONS
            ]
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
        show("plain cosine", [self.cosine] * FOLDS, utterances=without(self.bilingual, array="telephone"))
        show(self.encoder, self.models)
        for part in PARTS:
            show(f"no whitening of {part}", self.fit(parts=PARTS | {part: 0}))
        show("no whitening", self.fit(parts={}))
        single = partial(without, array="telephone")
        show("no telephone copy", self.fit(single), utterances=single(self.bilingual))
        show("no language in the calibration", self.fit(identify=False))
        show("no gallery normalisation", self.models, normalise=False)
        show(
            "fitted with no bilingual speaker",
            [fit_model(self.encoder, Corpora([], self.background, []))] * FOLDS,
        )

        header("Rooms, which are left out of all fitting", "", "hard EER")
        fitted = self.fit(partial(without, condition="room"))
        for name, models in ("plain cosine", [self.cosine] * FOLDS), (self.encoder, fitted):
            row(name, self.tally(models, "room").eer(cross_targets=True))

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
                    representation=replace(
                        represented, arrays=represented.arrays | {"embedding": vectors[weighting]}
                    )
                )
                for sample, vectors in zip(self.tests["2 s"], pooled, strict=True)
                for represented in [sample.representation]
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
            represented = [(model.identified(one.representation), one.language) for one in samples]
            first = np.mean([known[one.languages.argmax()] in (truth, name) for one, truth in represented])
            right = np.mean([model.language(one) == truth for one, truth in represented])
            wrong = np.mean([model.language(one) not in (truth, None) for one, truth in represented])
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
        for model in (self.cosine, self.models[0]):
            tally = Tally().add(galleries, scorer(model), model)
            row(model.name, tally.eer(cross_targets=True), tally.costs()[0] if model.calibration else "-")


if __name__ == "__main__":
    parser = parser_of(__doc__)
    tables = ["stages", "decisions", "lid_norm", "pr_norm", "languages", "multilingual"]
    parser.add_argument("--tables", nargs="+", choices=tables, default=tables)
    arguments = parser.parse_args()
    study = Study(arguments.encoder, arguments.bilingual, arguments.background)
    for table in arguments.tables:
        getattr(study, table)()
