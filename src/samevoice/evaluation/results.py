"""What an experiment found."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

from samevoice.errors import SamevoiceError
from samevoice.evaluation.bootstrap import CONFIDENCE
from samevoice.evaluation.measures import Figures, Result
from samevoice.evaluation.plan import Plan
from samevoice.evaluation.protocol import Protocol
from samevoice.evaluation.score_table import write_score_table
from samevoice.evaluation.scoring import Scored
from samevoice.gallery.results import SamePerson
from samevoice.models.model import Model

# Every figure, with its heading in tables.
HEADINGS = {
    "accuracy": "accuracy %",
    "eer": "EER %",
    "min_dcf": "minDCF",
    "actual_dcf": "actual DCF",
    "cllr": "Cllr",
    "members_named": "members named %",
    "strangers_accepted": "strangers accepted %",
    "language_accuracy": "language ID %",
}
SUMMARY_HEADINGS = {
    "accuracy_same": "accuracy %, same language",
    "accuracy_cross": "accuracy %, cross-language",
    "accuracy_multi": "accuracy %, multilingual enrolment",
    "accuracy_mixed": "accuracy %, mixed-language tests",
    "eer_same": "EER %, same language",
    "eer_cross": "EER %, cross-language",
    "eer_hard": "EER %, hard",
    "eer_easy": "EER %, easy",
    "eer_multi": "EER %, multilingual enrolment",
    "eer_mixed": "EER %, mixed-language tests",
    **HEADINGS,
    "accuracy": "accuracy %, pooled",
    "eer": "EER %, pooled",
}


@dataclass(frozen=True, eq=False)
class Evaluation:
    protocol: Protocol
    plan: Plan
    models: dict[str, Model]
    results: list[Result]
    summaries: dict[str, Figures]  # by system
    scored: dict[str, list[Scored]]  # by system, one for each split
    notes: list[str]
    same_people: list[SamePerson] = field(default_factory=list)

    @property
    def baseline(self) -> str:
        """The system that tables set the others against: the paper's, or else the first."""
        return "fusion" if "fusion" in self.models else next(iter(self.models))

    def result(self, system: str, split: str, test: str) -> Result:
        for result in self.results:
            if (result.system, result.split, result.test) == (system, split, test):
                return result
        raise SamevoiceError(f"no result for {system} with enrolment in {split} and tests in {test}")

    def write_scores(self, path: str | os.PathLike[str]) -> None:
        """Write every trial of every system as a row of a CSV file."""
        write_score_table(self.plan, self.scored, path)

    def to_json(self) -> dict[str, Any]:
        condition = self.protocol.condition
        return {
            "results": [_row(result) for result in self.results],
            "summaries": [
                {"system": system} | _values(figures, SUMMARY_HEADINGS)
                for system, figures in self.summaries.items()
            ],
            "differences": list(self._differences()),
            "protocol": vars(self.protocol)
            | {
                "splits": [str(split) for split in self.plan.enrolments],
                "condition": condition if isinstance(condition, str) else "custom",
                "confidence": CONFIDENCE,
            },
            "notes": self.notes,
            "same_people": [one.to_json() for one in self.same_people],
        }

    def _differences(self) -> Iterator[dict[str, Any]]:
        for baseline, system in combinations(self.models, 2):
            pair = {"system": system, "baseline": baseline}
            pooled = difference(self.summaries[system], self.summaries[baseline])
            yield pair | {"split": None, "test": None} | _values(pooled, SUMMARY_HEADINGS)
            for one in self.results:
                if one.system == system:
                    gain = difference(one.figures, self.result(baseline, one.split, one.test).figures)
                    yield pair | {"split": one.split, "test": one.test} | _values(gain, HEADINGS)


def difference(figures: Figures, baseline: Figures) -> Figures:
    return {name: figure - baseline[name] for name, figure in figures.items() if name in baseline}


def cell(figures: Figures, name: str, *, signed: bool = False) -> str:
    """A figure with its interval, to as many places as suit its kind."""
    if name not in figures:
        return "-"
    places = 2 if name.startswith("eer") else 1 if "%" in SUMMARY_HEADINGS[name] else 3
    return format(figures[name], f"{'+' if signed else ''}z.{places}f")


def _row(result: Result) -> dict[str, Any]:
    labels = {name: value for name, value in vars(result).items() if not isinstance(value, dict)}
    return labels | _values(result.figures, HEADINGS) | {"per_speaker": _rounded(result.per_speaker)}


def _values(figures: Figures, names: dict[str, str]) -> dict[str, Any]:
    values = _rounded({name: figure.value for name, figure in figures.items()})
    intervals = {
        name: [round(end, 4) for end in ends] for name, one in figures.items() if (ends := one.interval)
    }
    return {name: values.get(name) for name in names} | {"intervals": intervals}


def _rounded(values: dict[str, float]) -> dict[str, float]:
    return {name: round(value, 4) for name, value in values.items()}
