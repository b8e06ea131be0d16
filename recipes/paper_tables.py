"""Prints the tables of docs/research/bilingual-paper.md.

    python -m recipes.paper_tables corpora/zh-en/manifest.csv corpora/background/manifest.csv [PART...]

Mandarin, the speakers' first language, takes the place of the paper's Spanish.
"""

import argparse
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from recipes.phone_recognisers import held_out
from samevoice.corpus.manifests import read_manifest
from samevoice.corpus.recording import Recording
from samevoice.evaluation.experiment import evaluate
from samevoice.evaluation.protocol import Protocol
from samevoice.evaluation.results import SUMMARY_HEADINGS, Evaluation, cell, difference
from samevoice.language.identification import LanguageIdentifier
from samevoice.language.phones import STRENGTHS
from samevoice.models.model import Model
from samevoice.models.training import hold_out, train_models
from samevoice.systems.base import Options
from samevoice.systems.gmm import Gmm
from samevoice.systems.pr_norm import PrNorm

SYSTEMS = ("gmm", "multistyle", "fusion", "lid-norm", "pr-norm")
# Enrolment, test, and the paper's accuracies: its baseline, LID-norm and PR-norm.
EXPERIMENTS = {
    1: ("zh", "zh", 84.89),
    2: ("en", "en", 77.95),
    3: ("zh", "en", 83.49, 83.49, 84.82),
    4: ("en", "zh", 70.31, 70.31, 74.31),
    5: ("zh+en", "en", 81.22, 82.13, 83.21),
    6: ("zh+en", "zh", 80.05, 81.32, 82.37),
}
PAPERS_DISTANCES = ("acoustic", "linguistic")
# The system, its reading and its distances, and whether it is told the languages of the tests.
ABLATION = [
    ("gmm", None, (), False),
    ("multistyle", None, (), False),
    *(
        row
        for reading in ("logs", "written", "segment")
        for row in [
            ("fusion", reading, (), False),
            ("lid-norm", reading, (), False),
            ("lid-norm", reading, (), True),
            ("pr-norm", reading, PAPERS_DISTANCES, False),
        ]
    ),
    ("pr-norm", "segment", PAPERS_DISTANCES, True),
    *(("pr-norm", "segment", (kind,), False) for kind in STRENGTHS),
    ("pr-norm", "segment", tuple(STRENGTHS), False),
    ("pr-norm", "logs", ("unseen",), False),
    ("pr-norm", "logs", tuple(STRENGTHS), False),
]


def show(title: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n### {title}\n")
    for row in (columns, ["---"] * len(columns), *rows):
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def accuracy(found: Evaluation, system: str, split: str, test: str, baseline: str | None = None) -> str:
    figures = found.result(system, split, test).figures
    if baseline:
        figures = difference(figures, found.result(baseline, split, test).figures)
    return cell(figures, "accuracy", signed=bool(baseline))


def unsmoothed(model: Model, reading: str | None = None, distances: Sequence[str] = ()) -> Model:
    """The paper's own speaker models, with no calibration, and with weights as they are before any tuning."""
    changes: dict[str, object] = {"smoothing": 0}
    if reading:
        starts = {"language": 1.0} | STRENGTHS
        kinds = distances or model.system.strengths
        changes |= {"reading": reading, "biases": {}, "strengths": {kind: starts[kind] for kind in kinds}}
    return Model(model.name, replace(model.system, **changes), None)


def forced_choice(identifier: LanguageIdentifier, tests: Sequence[Recording]) -> str:
    """Language ID as the paper measured it: one of the corpus's two languages must be chosen."""
    languages = sorted({one.language for one in tests})
    columns = [identifier.languages.index(language) for language in languages]
    chosen = [languages[identifier.posteriors(one.speech())[columns].argmax()] for one in tests]
    return f"{100 * fmean(language == one.language for language, one in zip(chosen, tests, strict=True)):.1f}"


def bilingual(corpus: Path, background: Sequence[Recording]) -> None:
    models = train_models(SYSTEMS, background)
    as_published(corpus, models)
    with_defaults(corpus, models)
    language_identification(corpus, background, models)


def ablation(corpus: Path, background: Sequence[Recording]) -> None:
    models = train_models(SYSTEMS, background)
    variants = [{}, {}]
    for system, reading, distances, told in ABLATION:
        name = f"{system} | {reading or ''} | {', '.join(distances)}{' (true languages)' * told}"
        variants[told][name] = unsmoothed(models[system], reading, distances)
    runs = [
        evaluate(corpus, systems, protocol=Protocol(true_languages=bool(told)))
        for told, systems in enumerate(variants)
    ]
    summaries = runs[0].summaries | runs[1].summaries
    baseline = summaries["fusion | segment | "]
    figures = ("accuracy_cross", "accuracy_multi", "accuracy_mixed", "eer_multi")
    rows = [
        [name, *(cell(own, figure) for figure in figures)]
        + [cell(difference(own, baseline), figure, signed=True) for figure in figures]
        for name, own in summaries.items()
    ]
    show("Ablation", ["system", "reading", "distances", *figures, *(f"gain, {one}" for one in figures)], rows)


def as_published(corpus: Path, models: Mapping[str, Model]) -> None:
    systems = {
        "B1": unsmoothed(models["multistyle"]),
        "B2": unsmoothed(models["fusion"], "written"),
        "LID-norm": unsmoothed(models["lid-norm"], "written"),
        "PR-norm": unsmoothed(models["pr-norm"], "segment", PAPERS_DISTANCES),
        "equal weights": unsmoothed(models["fusion"], "segment"),
    }
    found = evaluate(corpus, systems)
    by_phones = evaluate(corpus, {"B2": systems["B2"]}, protocol=Protocol(detector="phones"))
    rows = [
        [
            number,
            split,
            test,
            f"{paper:.2f}",
            *(accuracy(found, name, split, test) for name in ("B2", "B1")),
            accuracy(by_phones, "B2", split, test),
        ]
        for number, (split, test, paper, *_) in EXPERIMENTS.items()
    ]
    show("Table 1", ["exp.", "enrol", "test", "paper", "B2", "B1", "B2, phone detector"], rows)
    rows = [
        [
            number,
            *(f"{lid_norm - baseline:+.2f}", accuracy(found, "LID-norm", split, test, "B2")),
            *(f"{pr_norm - baseline:+.2f}", accuracy(found, "PR-norm", split, test, "B2")),
            accuracy(found, "equal weights", split, test, "B2"),
        ]
        for number, (split, test, baseline, lid_norm, pr_norm) in list(EXPERIMENTS.items())[2:]
    ]
    show("Table 2", ["exp.", "paper", "LID-norm", "paper", "PR-norm", "equal weights"], rows)
    rows = [
        [
            split,
            *(accuracy(found, name, split, "zh+en") for name in systems),
            accuracy(found, "PR-norm", split, "zh+en", "equal weights"),
        ]
        for split in ("zh", "en", "zh+en")
    ]
    show("Mixed-language tests", ["enrol", *systems, "gain from weights"], rows)
    print("\nSeconds of enrolment:", {one.split: one.enrol_seconds for one in found.results}, *found.notes)


def with_defaults(corpus: Path, models: Mapping[str, Model]) -> None:
    found = evaluate(corpus, models)
    figures = [
        f"{figure}_{kind}" for figure in ("accuracy", "eer") for kind in ("same", "cross", "multi", "mixed")
    ]
    rows = [
        [SUMMARY_HEADINGS[figure], *(cell(found.summaries[name], figure) for name in SYSTEMS)]
        for figure in (*figures, "members_named", "strangers_accepted", "language_accuracy")
    ]
    show("With the defaults", ["", *SYSTEMS], rows)


def language_identification(
    corpus: Path, background: Sequence[Recording], models: Mapping[str, Model]
) -> None:
    identifier = models["lid-norm"].system.identifier
    unseen = [one for one in hold_out(background)[1] if one.language in ("en", "zh")]
    sets = {"zh-en": [one for one in read_manifest(corpus) if one.role == "test"], "background": unseen[::3]}
    rows = [[name, len(tests), forced_choice(identifier, tests)] for name, tests in sets.items()]
    show("English or Mandarin", ["corpus", "recordings", "right %"], rows)
    distances = identifier.distances()
    show(
        "Distances between UBMs",
        ["languages", "nats a frame"],
        [[", ".join(pair), f"{nats:.2f}"] for pair, nats in distances.items()],
    )


def matched(background: Sequence[Recording]) -> None:
    """With one language, fusion, multistyle and LID-norm are all the plain GMM."""
    chosen = {language: held_out(background, language) for language in ("zh", "en")}
    training = [one for one in background if one.speaker not in chosen["zh"] | chosen["en"]]
    systems = {"gmm": Gmm.train(training, Options()), "pr-norm": PrNorm.train(training, Options())}
    models = {name: Model(name, system, None) for name, system in systems.items()}
    rows = []
    for language, paper in (EXPERIMENTS[1][1:], EXPERIMENTS[2][1:]):
        corpus = [one for one in background if one.speaker in chosen[language] and one.language == language]
        found = evaluate(corpus, models, background=training)
        result = found.result("gmm", language, language)
        accuracies = (accuracy(found, name, language, language) for name in models)
        rows.append([language, result.speakers, result.tokens, f"{paper:.2f}", *accuracies])
    show("Matched language", ["language", "speakers", "tokens", "paper", *models], rows)


PARTS = {
    "bilingual": bilingual,
    "ablation": ablation,
    "matched": lambda _, background: matched(background),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("background", type=read_manifest)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; by default, all")
    arguments = parser.parse_args()
    for part in arguments.parts or PARTS:
        PARTS[part](arguments.corpus, arguments.background)
