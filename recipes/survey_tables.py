"""Measures the tables and draws the plot of docs/research/survey.md.

python -m recipes.survey_tables corpora/zh-en/manifest.csv corpora/background/manifest.csv [TABLE...]
"""

import argparse
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from samevoice.background.features import prepare
from samevoice.cli.terminal import show_progress
from samevoice.corpus.manifests import read_manifest
from samevoice.corpus.recording import Recording
from samevoice.evaluation.experiment import evaluate
from samevoice.evaluation.protocol import Protocol
from samevoice.evaluation.results import Evaluation, cell, difference
from samevoice.learning.factors import Subspace
from samevoice.models.model import Model
from samevoice.models.training import calibrated, hold_out
from samevoice.systems.base import Options, System
from samevoice.systems.gmm_ubm import GmmUbm
from samevoice.systems.jfa import Jfa, JfaFused, JfaLanguage

Corpus = Sequence[Recording]

CONDITIONS = ("clean", "telephone")
FEATURES = ("mfcc", "lpcc", "rpcc", "glfcc")
COMPONENTS = (4, 16, 64, 256)
ONE_LANGUAGE = ("zh", "en")
NIST_2008_PRIOR = 0.0917
PLOT = Path(__file__).parent.parent / "docs" / "research" / "survey-features.png"


def quarter(background: Corpus) -> Corpus:
    """Every fourth of the speakers who are not held out for development."""
    training, _ = hold_out(background)
    chosen = set(sorted({str(one.speaker) for one in training})[::4])
    return [one for one in training if one.speaker in chosen]


def measured(corpus: Corpus, systems: Mapping[str, System[Any]], **protocol: Any) -> list[Evaluation]:
    """The systems' own scores, with no calibration or normalisation, in each condition."""
    models = {name: Model(name, system, None) for name, system in systems.items()}
    return [
        evaluate(corpus, models=models, protocol=Protocol(condition=condition, **protocol))
        for condition in CONDITIONS
    ]


def show(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(
        *(f"| {' | '.join(row)} |" for row in [columns, ["---"] * len(columns), *rows]),
        "",
        sep="\n",
        flush=True,
    )


def show_summaries(
    runs: Sequence[Evaluation], figures: Mapping[str, str], baseline: str | None = None
) -> None:
    """With a baseline, the paired differences from it."""
    rows = []
    for run in runs:
        for name, summary in run.summaries.items():
            if name != baseline:
                shown = difference(summary, run.summaries[baseline]) if baseline else summary
                cells = (cell(shown, figure, signed=bool(baseline)) for figure in figures)
                rows.append([str(run.protocol.condition), name, *cells])
    show(["tests", f"difference from {baseline}" if baseline else "system", *figures.values()], rows)


def mismatch(corpus: Corpus, background: Corpus) -> None:
    languages = {"zh": ("zh",), "all": ()}
    systems = {
        name: GmmUbm.train(quarter(background), Options(languages=one)) for name, one in languages.items()
    }
    runs = measured(corpus, systems)
    keys = [(one.system, one.split, one.test) for one in runs[0].results]
    rows = [[*key, *(cell(run.result(*key).figures, "eer") for run in runs)] for key in keys]
    show(["UBM", "enrolment", "test", *(f"EER, {condition}" for condition in CONDITIONS)], rows)


def features(corpus: Corpus, background: Corpus) -> None:
    training = quarter(background)
    prepare(training, FEATURES)
    choices = [(spec, size) for spec in FEATURES for size in COMPONENTS] + [("mfcc+lpcc", COMPONENTS[-1])]
    systems = {f"{spec} {size}": GmmUbm.train(training, Options(spec, size)) for spec, size in choices}
    runs = measured(corpus, systems, splits=ONE_LANGUAGE, mixed_tests=False)
    largest = [name for name in systems if name.endswith(f" {COMPONENTS[-1]}")]
    show(
        [
            "features",
            *(f"{condition}, {kind} language" for condition in CONDITIONS for kind in ("same", "cross")),
        ],
        (
            [name.split()[0]]
            + [cell(run.summaries[name], f"accuracy_{kind}") for run in runs for kind in ("same", "cross")]
            for name in largest
        ),
    )
    plot(runs)


def plot(runs: Sequence[Evaluation]) -> None:
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    for axes, run in zip(figure.subplots(1, len(runs)), runs, strict=True):
        for spec, marker in zip(FEATURES, "os^D", strict=True):
            points = [run.summaries[f"{spec} {size}"]["accuracy_cross"] for size in COMPONENTS]
            axes.plot(COMPONENTS, [point.value for point in points], marker=marker, label=spec.upper())
            axes.fill_between(
                COMPONENTS, *zip(*(point.interval for point in points), strict=True), alpha=0.12
            )
        axes.set(xscale="log", xlabel="components", title=f"{run.protocol.condition} tests")
        axes.set_xticks(COMPONENTS, map(str, COMPONENTS))
        axes.minorticks_off()
    figure.axes[0].set_ylabel("cross-language accuracy, %")
    figure.axes[0].legend()
    figure.savefig(PLOT, dpi=100)


def factors(corpus: Corpus, background: Corpus) -> None:
    training, development = quarter(background), hold_out(background)[1]
    fused = calibrated("jfa-fused", JfaFused.train(training, Options()), development).system
    assert isinstance(fused, JfaFused) and isinstance(fused.parts[0], Jfa)
    channels, languages = fused.parts
    no_channels = replace(channels.factors, channels=Subspace.random(0, channels.ubm.means.shape, 0))
    systems = {
        "baseline": replace(channels, factors=no_channels),
        "language factors": languages,
        "eigenchannels": channels,
        "model-level combination": JfaLanguage.train(training, Options()),
        "score-level combination": fused,
    }
    runs = measured(corpus, systems, splits=ONE_LANGUAGE, prior=NIST_2008_PRIOR)
    figures = {"eer_same": "same-language EER", "eer_cross": "cross-language EER", "eer_hard": "hard EER"}
    show_summaries(runs, figures | {"eer_mixed": "mixed-language EER", "min_dcf": "minDCF"})
    show_summaries(runs, {"eer_cross": "cross-language EER"}, "baseline")
    print(f"α: {fused.shares[0, 0]:.2f} on wide-band trials, {fused.shares[1, 0]:.2f} on narrow-band ones\n")


TABLES = {table.__name__: table for table in (mismatch, features, factors)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=read_manifest)
    parser.add_argument("background", type=read_manifest)
    parser.add_argument("tables", nargs="*", help=f"any of {', '.join(TABLES)}; by default, all")
    arguments = parser.parse_args()
    with show_progress():
        for name in arguments.tables or TABLES:
            TABLES[name](arguments.corpus, arguments.background)
