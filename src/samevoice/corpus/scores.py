"""Writes the scores of a trial list, line for line, in the list's own form."""

import csv
import io
from collections.abc import Iterator, Sequence

from samevoice.arrays import Array
from samevoice.corpus.trials import TrialList

_LINES_AT_ONCE = 50_000
_FORMULA_STARTS = ("=", "+", "-", "@")


def score_text(trials: TrialList, scores: Array, heading: str, *, as_csv: bool = False) -> Iterator[str]:
    """Blocks of lines: Kaldi's `enrol test score`, or a table with a header if the list was one."""
    delimiter = "," if as_csv else trials.delimiter
    headings = trials.headings or (["enrol", "test"] if as_csv else [])
    if headings:
        yield delimiter.join([*headings, heading]) + "\n"
    enrolments = [text_cells([name], delimiter) for name in trials.enrolments]
    tests = [text_cells(test if len(headings) == 3 else [test.name], delimiter) for test in trials.tests]
    for first in range(0, len(scores), _LINES_AT_ONCE):
        rows = slice(first, first + _LINES_AT_ONCE)
        block = zip(
            trials.enrolment_of[rows].tolist(),
            trials.test_of[rows].tolist(),
            scores[rows].tolist(),
            strict=True,
        )
        yield "".join(
            [f"{enrolments[enrolment]}{tests[test]}{score:.5f}\n" for enrolment, test, score in block]
        )


def text_cells(names: Sequence[str], delimiter: str) -> str:
    """The names, each followed by the delimiter. Those bound for a spreadsheet cannot start a formula."""
    if delimiter == " ":
        return " ".join(names) + " "
    text = io.StringIO()
    safe = ("'" + name if name.startswith(_FORMULA_STARTS) else name for name in names)
    csv.writer(text, delimiter=delimiter, lineterminator="").writerow([*safe, ""])
    return text.getvalue()
