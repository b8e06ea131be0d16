"""Trial lists: Kaldi's `enrol test target`, VoxCeleb's `1 enrol test`, and tables such as NIST's."""

import csv
import os
import re
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import count, islice
from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np

from samevoice.arrays import Array
from samevoice.corpus.fields import MAX_RECORDINGS, channel_number
from samevoice.corpus.kaldi import read_keyed
from samevoice.corpus.tables import Header, find_header, open_list, read_rows, row_error
from samevoice.errors import ListError

MAX_TRIALS = 50_000_000

_COLUMNS = {
    "enrol": ["modelid", "enrol", "enroll", "enrolment", "enrollment", "enrolid", "enrollid", "model"],
    "test": ["segmentid", "test", "testid", "segment"],
    "label": ["targettype", "label", "target", "key"],
    "side": ["side"],
}
_LABELS = {
    **dict.fromkeys(["target", "tgt", "1", "1.0", "true", "yes", "same"], 1),
    **dict.fromkeys(
        ["nontarget", "non-target", "impostor", "imp", "0", "0.0", "false", "no", "different"], 0
    ),
}
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_LINES_TO_TELL_FORM = 2000

Rows = Iterable[tuple[int, list[str]]]


class TrialSide(NamedTuple):
    """A recording as a trial list names it."""

    name: str
    side: str = ""  # of a call


@dataclass(frozen=True, eq=False)
class TrialList:
    enrolments: list[str]
    tests: list[TrialSide]
    enrolment_of: Array  # (trials,) indexes into `enrolments`
    test_of: Array  # (trials,) indexes into `tests`
    target: Array | None  # (trials,) bool; None if the list has no key
    delimiter: str
    headings: list[str]  # of the enrolment, test and side columns; empty if the list has no header


def read_trials(path: str | os.PathLike[str]) -> TrialList:
    path = Path(path)
    with open_list(path, MAX_TRIALS) as file:
        header = _pair_header(file, path) or _implied_header(file, path)
        rows = _words(file, path, header) if header.delimiter == " " else read_rows(file, path, header)
        trials = _collect(rows, path, header)
    if not len(trials.test_of):
        raise ListError(f"{path}: holds no trials")
    _check_key(trials, path)
    return trials


def read_enrolments(path: str | os.PathLike[str]) -> dict[str, list[TrialSide]]:
    """The recordings of each model: Kaldi's `spk2utt`, or a table with `modelid`, `segmentid` and `side`."""
    path = Path(path)
    with open_list(path, MAX_RECORDINGS) as file:
        has_header = _pair_header(file, path) is not None
    if not has_header:
        listed = {name: rest.replace(",", " ").split() for name, (_, rest) in read_keyed(path).items()}
        return {name: list(map(TrialSide, segments)) for name, segments in listed.items()}
    table = read_trials(path)
    models: dict[str, list[TrialSide]] = {name: [] for name in table.enrolments}
    for model, segment in zip(table.enrolment_of, table.test_of, strict=True):
        models[table.enrolments[model]].append(table.tests[segment])
    return models


def _pair_header(file: TextIO, path: Path) -> Header | None:
    header = find_header(file, path, _COLUMNS)
    return header if header and {"enrol", "test"} <= header.positions.keys() else None


def _implied_header(file: TextIO, path: Path) -> Header:
    """Tell the delimiter, and where the key is, from the first lines."""
    lines = [line for line in islice(file, _LINES_TO_TELL_FORM) if line.strip(" \t\n,;")]
    file.seek(0)
    if not lines:
        raise ListError(f"{path}: holds no trials")
    tables = {delimiter: [_cells(line, delimiter) for line in lines] for delimiter in "\t;, "}
    for delimiter, rows in tables.items():
        if len(rows[0]) == 3:
            first, last = (sum(len(row) == 3 and _is_label(row[at]) for row in rows) for at in (0, 2))
            if first == last > 0:
                cause = (
                    "the key could be the first column or the last; add a header such as: enrol test label"
                )
                raise ListError(f"{path}: {cause}")
            if first or last:
                names = ["label", "enrol", "test"] if first > last else ["enrol", "test", "label"]
                return Header(0, delimiter, names, {name: at for at, name in enumerate(names)}, quoted=False)
    for delimiter, rows in tables.items():
        if len(rows[0]) == 2:
            return Header(0, delimiter, ["enrol", "test"], {"enrol": 0, "test": 1}, quoted=False)
    raise ListError(
        f"{path}: starts with {lines[0].strip()[:80]!r}; expected 'enrol test [target|nontarget]', "
        "'1|0 enrol test', or a header that names the enrol and test columns"
    )


def _cells(line: str, delimiter: str) -> list[str]:
    if delimiter == " ":
        return line.split()
    line = line[: csv.field_size_limit()].rstrip().rstrip(delimiter)
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))


def _is_label(text: str) -> bool:
    return text.strip().casefold() in _LABELS


def _words(file: TextIO, path: Path, header: Header) -> Iterator[tuple[int, list[str]]]:
    width = len(header.headings)
    for line, words in enumerate(map(str.split, islice(file, header.line, None)), header.line + 1):
        if len(words) == width:
            yield line, words
        elif words:
            raise row_error(path, line, f"has {len(words)} fields where the first line has {width}")


def _collect(rows: Rows, path: Path, header: Header) -> TrialList:
    """Number the names as they come: millions of trials then take a few bytes each."""
    enrolments: dict[str, int] = defaultdict(count().__next__)
    tests: dict[tuple[str, str], int] = defaultdict(count().__next__)
    enrolment_of, test_of, target = array("i"), array("i"), array("b")
    enrol_at, test_at = header.positions["enrol"], header.positions["test"]
    label_at, side_at = header.positions.get("label"), header.positions.get("side")
    for line, cells in rows:
        enrolment, test = cells[enrol_at].strip(), cells[test_at].strip()
        if not (enrolment and test):
            raise row_error(path, line, "a trial needs both an enrolment and a test")
        enrolment_of.append(enrolments[enrolment])
        test_of.append(tests[test, "" if side_at is None else cells[side_at].strip()])
        if label_at is not None:
            if (label := _LABELS.get(cells[label_at].strip().casefold())) is None:
                raise row_error(
                    path, line, f"the key is {cells[label_at]!r}; use target or nontarget, 1 or 0"
                )
            target.append(label)
        if len(enrolments) + len(tests) > 2 * MAX_RECORDINGS:
            raise ListError(f"{path}: names more than the limit of {MAX_RECORDINGS:,} recordings")
    segments = [TrialSide(*test) for test in tests]
    _check_names(path, [*enrolments, *(one.name for one in segments)], {one.side for one in segments})
    named = [header.headings[at] for at in (enrol_at, test_at, side_at) if at is not None]
    return TrialList(
        list(enrolments),
        segments,
        np.asarray(enrolment_of),
        np.asarray(test_of),
        None if label_at is None else np.asarray(target).view(bool),
        header.delimiter,
        named if header.line else [],
    )


def _check_names(path: Path, names: Iterable[str], sides: Iterable[str]) -> None:
    try:
        if name := next(filter(_CONTROL.search, names), None):
            raise ListError(f"the name {name[:80]!r} holds a control character")
        for side in sides:
            channel_number(side)
    except ListError as error:
        raise ListError(f"{path}: {error}") from None


def _check_key(trials: TrialList, path: Path) -> None:
    if trials.target is None:
        return
    pairs = trials.enrolment_of.astype(np.int64) * len(trials.tests) + trials.test_of
    keyed = np.sort(2 * pairs + trials.target)
    both = keyed[1:][(keyed[1:] ^ keyed[:-1]) == 1]
    if len(both):
        enrolment, test = divmod(int(both[0]) // 2, len(trials.tests))
        trial = f"{trials.enrolments[enrolment]} {trials.tests[test].name}"
        raise ListError(f"{path}: the trial '{trial}' is listed as both target and nontarget")
