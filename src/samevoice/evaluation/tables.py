"""An evaluation as tables of text, for the terminal and the report alike."""

from collections.abc import Container, Sequence
from typing import NamedTuple

from samevoice.evaluation.results import HEADINGS, SUMMARY_HEADINGS, Evaluation, cell, difference

_NORMALISING = ("lid-norm", "pr-norm")


class Table(NamedTuple):
    title: str
    columns: list[str]
    rows: list[list[str]]


def by_condition(
    evaluation: Evaluation, figure: str, systems: Sequence[str] = (), conditions: Container[str] | None = None
) -> Table:
    """One figure, with a row for each enrolment and test, and a column for each system."""
    systems = systems or list(evaluation.models)
    rows = [
        [one.split, one.test, str(one.speakers), str(one.tokens)]
        + [cell(evaluation.result(system, one.split, one.test).figures, figure) for system in systems]
        for one in evaluation.results
        if one.system == systems[0] and (conditions is None or one.condition in conditions)
    ]
    return Table(HEADINGS[figure], ["enrol", "test", "speakers", "tokens", *systems], rows)


def baselines(evaluation: Evaluation) -> Table:
    """The paper's Table 1: the systems that do not normalise for language, in every condition."""
    return by_condition(
        evaluation, "accuracy", [name for name in evaluation.models if name not in _NORMALISING]
    )


def normalisations(evaluation: Evaluation) -> Table:
    """The paper's Table 2: its algorithms beside its baseline, where languages are mismatched or mixed."""
    chosen = [name for name in ("fusion", *_NORMALISING) if name in evaluation.models]
    systems = chosen if "fusion" in chosen and len(chosen) > 1 else []
    return by_condition(
        evaluation, "accuracy", systems, ("cross-lingual", "multilingual", "mixed", "mixed-language")
    )


def summary(evaluation: Evaluation) -> Table:
    summaries = evaluation.summaries
    rows = [
        [heading, *(cell(figures, name) for figures in summaries.values())]
        for name, heading in SUMMARY_HEADINGS.items()
        if any(name in figures for figures in summaries.values())
    ]
    return Table("summary", ["", *summaries], rows)


def gains(evaluation: Evaluation) -> Table:
    """Paired differences from the baseline: accuracy in each condition, then the pooled errors."""
    baseline = evaluation.baseline
    others = [system for system in evaluation.models if system != baseline]
    rows = []
    for base in evaluation.results:
        if base.system == baseline:
            results = (evaluation.result(system, base.split, base.test) for system in others)
            cells = (cell(difference(one.figures, base.figures), "accuracy", signed=True) for one in results)
            rows.append([f"accuracy %, {base.split} to {base.test}", *cells])
    pooled = [difference(evaluation.summaries[system], evaluation.summaries[baseline]) for system in others]
    for name in ("eer_same", "eer_cross", "eer_hard", "eer_multi", "eer_mixed", "eer", "cllr"):
        if any(name in figures for figures in pooled):
            rows.append([SUMMARY_HEADINGS[name], *(cell(figures, name, signed=True) for figures in pooled)])
    return Table(f"paired differences from {baseline}", ["", *others], rows)


def per_speaker(evaluation: Evaluation) -> Table:
    results = evaluation.results
    rows = []
    for speaker in evaluation.plan.speakers:
        for one in results:
            if one.system == results[0].system and speaker in one.per_speaker:
                each = (evaluation.result(system, one.split, one.test) for system in evaluation.models)
                rows.append(
                    [speaker, one.split, one.test, *(f"{it.per_speaker[speaker]:.1f}" for it in each)]
                )
    return Table("accuracy % by speaker", ["speaker", "enrol", "test", *evaluation.models], rows)
