"""Reads the text of lists: plain lines, and tables as spreadsheets save them."""

import csv
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TextIO

from samevoice.errors import ListError

MAX_BYTES = 4 * 2**30
_MAX_LINE_BYTES = 2**20
_TITLE_LINES = 30
_DELIMITERS = ",;\t| "

Columns = Mapping[str, Sequence[str]]  # our name for each column, and the headings that it goes by


def row_error(path: Path, line: int, cause: object) -> ListError:
    return ListError(f"{path}, line {line}: {cause}")


@contextmanager
def open_list(path: Path, max_lines: int) -> Iterator[TextIO]:
    """Open a list as text, once it is known to be within the limits."""
    if not path.is_file():
        raise ListError(f"{path}: {'is not an ordinary file' if path.exists() else 'no such file'}")
    if path.stat().st_size > MAX_BYTES:
        raise ListError(f"{path}: is larger than the limit of {MAX_BYTES // 2**30} GB for a list")
    with path.open("rb") as raw:
        encoding = json.detect_encoding(raw.peek(4))  # which of the Unicode encodings
        lines = 0
        for block in iter(partial(raw.read, _MAX_LINE_BYTES), b""):
            breaks = max(block.count(b"\n"), block.count(b"\r"))
            if not breaks and len(block) == _MAX_LINE_BYTES:
                raise ListError(f"{path}: has a line of over a megabyte, so it is not a list")
            if (lines := lines + breaks) > max_lines + _TITLE_LINES:
                raise ListError(f"{path}: is longer than the limit of {max_lines:,} lines")
    try:
        with path.open(encoding=encoding) as file:
            yield file
    except UnicodeError:
        raise ListError(f"{path}: is not UTF-8 text; in a spreadsheet, save it as 'CSV UTF-8'") from None


@dataclass(frozen=True)
class Header:
    line: int  # 0 for a table that has none
    delimiter: str
    headings: list[str]  # in lower case, less spaces and punctuation
    positions: dict[str, int]  # of the columns that were asked for
    quoted: bool


def find_header(file: TextIO, path: Path, columns: Columns) -> Header | None:
    """The line near the top that names most of `columns`, with the delimiter under which it does so."""
    known = {heading for headings in columns.values() for heading in headings}
    lines = [line[: csv.field_size_limit()] for line in islice(file, _TITLE_LINES)]
    file.seek(0)
    readings = [
        (number, delimiter, [_heading(cell) for cell in next(_reader([line], delimiter), [])])
        for number, line in enumerate(lines, 1)
        for delimiter in _DELIMITERS
    ]
    # Spaces part columns only if every word is a heading: otherwise "Audio file list" would be a header.
    readings = [one for one in readings if one[1] != " " or known.issuperset(filter(None, one[2]))]
    number, delimiter, headings = max(
        readings, key=lambda reading: len(known.intersection(reading[2])), default=(0, "", [])
    )
    positions = {}
    for name, aliases in columns.items():
        if present := [alias for alias in aliases if alias in headings]:
            if headings.count(present[0]) > 1:
                raise row_error(path, number, f"two columns are headed {present[0]!r}")
            positions[name] = headings.index(present[0])
    return Header(number, delimiter, headings, positions, '"' in lines[number - 1]) if positions else None


def read_rows(
    file: TextIO, path: Path, header: Header, *, quotes: bool = True
) -> Iterator[tuple[int, list[str]]]:
    """Yield the line number and cells of each row below the header, passing over empty rows."""
    width = len(header.headings)
    first = min(header.positions.values())
    heading_cells = next(_reader(list(islice(file, header.line))[-1:], header.delimiter), [""] * width)
    reader = csv.reader(
        file,
        delimiter=header.delimiter,
        skipinitialspace=True,
        strict=True,
        quoting=csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE,
    )
    line = header.line + 1
    try:
        for cells in reader:
            if len(cells) != width:
                if any(map(str.strip, cells[width:])):
                    cause = f"has {len(cells)} cells, not {width}; quote any that holds the delimiter"
                    raise row_error(path, line, cause)
                cells += [""] * (width - len(cells))
            # Lists that were joined end to end repeat their header.
            repeated = cells[first] == heading_cells[first] and cells == heading_cells
            if "".join(cells).strip() and not repeated:
                yield line, cells
            line = header.line + reader.line_num + 1
    except csv.Error as error:
        raise row_error(path, line, f"the quotes do not pair up ({error})") from None


def _reader(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _heading(cell: str) -> str:
    return re.sub(r"[\W_]", "", cell.casefold())
