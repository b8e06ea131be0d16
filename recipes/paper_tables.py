"""Prints the tables of docs/research/bilingual-paper.md.

    python -m recipes.paper_tables corpora/zh-en/manifest.csv corpora/background/manifest.csv

Mandarin, the speakers' first language, takes the place of the paper's Spanish.
"""

import argparse
from collections.abc import Iterable, Sequence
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
from samevoice.models.model import Model
from samevoice.models.training import hold_out, train_model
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


def show(title: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n### {title}\n")
    for row in (columns, ["---"] * len(columns), *rows):
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def accuracy(found: Evaluation, system: str, split: str, test: str, baseline: str | None = None) -> str:
    figures = found.result(system, split, test).figures
    if baseline:
        figures = difference(figures, found.result(baseline, split, test).figures)
    return cell(figures, "accuracy", signed=bool(baseline))


def unsmoothed(model: Model) -> Model:
    return replace(model, system=replace(model.system, smoothing=0))


def forced_choice(identifier: LanguageIdentifier, tests: Sequence[Recording]) -> str:
    """Language ID as the paper measured it: one of the corpus's two languages must be chosen."""
    languages = sorted({one.language for one in tests})
    columns = [identifier.languages.index(language) for language in languages]
    chosen = [languages[identifier.posteriors(one.speech())[columns].argmax()] for one in tests]
    return f"{100 * fmean(language == one.language for language, one in zip(chosen, tests, strict=True)):.1f}"


def bilingual(corpus: Path, background: Sequence[Recording]) -> None:
    models = {name: train_model(name, background) for name in SYSTEMS}
    models |= {f"plain {name}": unsmoothed(models[name]) for name in SYSTEMS[1:]}
    found = evaluate(corpus, models, background=background, protocol=Protocol(normalise=False))

    rows = [
        [number, split, test, f"{paper:.2f}", *(accuracy(found, name, split, test) for name in SYSTEMS[:3])]
        for number, (split, test, paper, *_) in EXPERIMENTS.items()
    ]
    show("Table 1", ["exp.", "enrol", "test", "paper", *SYSTEMS[:3]], rows)
    mismatched = {number: row for number, row in EXPERIMENTS.items() if number > 2}
    rows = [
        [
            number,
            " / ".join(f"{one:.2f}" for one in paper),
            *(accuracy(found, name, split, test) for name in SYSTEMS[2:]),
        ]
        for number, (split, test, *paper) in mismatched.items()
    ]
    show("Table 2", ["exp.", "paper", *SYSTEMS[2:]], rows)
    rows = [
        [
            number,
            *(f"{lid_norm - baseline:+.2f}", accuracy(found, "lid-norm", split, test, "fusion")),
            *(f"{pr_norm - baseline:+.2f}", accuracy(found, "pr-norm", split, test, "fusion")),
        ]
        for number, (split, test, baseline, lid_norm, pr_norm) in mismatched.items()
    ]
    show("Gains over fusion", ["exp.", "paper", "lid-norm", "paper", "pr-norm"], rows)
    rows = [
        [
            number,
            accuracy(found, "plain fusion", split, test),
            *(accuracy(found, f"plain {name}", split, test, "plain fusion") for name in SYSTEMS[3:]),
            accuracy(found, "plain multistyle", split, test, "plain fusion"),
        ]
        for number, (split, test, *_) in EXPERIMENTS.items()
    ]
    show("Without smoothing", ["exp.", "fusion", *SYSTEMS[3:], "multistyle"], rows)
    figures = ("eer_same", "eer_cross", "members_named", "strangers_accepted", "language_accuracy")
    rows = [[name, *(cell(found.summaries[name], figure) for figure in figures)] for name in SYSTEMS]
    show("Open set", ["system", *(SUMMARY_HEADINGS[figure] for figure in figures)], rows)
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("background", type=Path)
    arguments = parser.parse_args()
    background = read_manifest(arguments.background)
    bilingual(arguments.corpus, background)
    matched(background)


if __name__ == "__main__":
    main()
