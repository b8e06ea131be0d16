"""All printing. Results go to stdout and everything else to stderr; users' text is never markup."""

import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import zip_longest
from typing import Any, Protocol, TypeVar

import samevoice
from samevoice import progress


class _Answer(Protocol):
    @property
    def path(self) -> str: ...

    def to_json(self) -> dict[str, Any]: ...


Answer = TypeVar("Answer", bound=_Answer)

_MOST_FOLDED_ROWS = 300  # Rich takes half a millisecond for each


def plain(text: object) -> str:
    """Spell out the control characters with which a name could drive the terminal."""
    if (whole := str(text)).isprintable():
        return whole
    return "".join(
        char if char.isprintable() or char in "\u200c\u200d" else ascii(char)[1:-1] for char in whole
    )


def print_line(text: str) -> None:
    print(plain(text), flush=True)


def print_json(value: object) -> None:
    print(json.dumps(value, allow_nan=False), flush=True)


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None) -> None:
    cells = [["" if cell is None else plain(cell) for cell in row] for row in rows]
    if title:
        print_line(title)
    if sys.stdout.isatty() and len(cells) <= _MOST_FOLDED_ROWS:
        _print_folded(columns, cells)
    else:
        _print_whole(columns, cells)


def _print_folded(columns: Sequence[str], rows: list[list[str]]) -> None:
    from rich.box import SIMPLE_HEAD
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    table = Table(
        *(Column(Text(name), overflow="fold") for name in columns), box=SIMPLE_HEAD, show_edge=False
    )
    for row in rows:
        table.add_row(*map(Text, row))
    Console().print(table)


def _print_whole(columns: Sequence[str], rows: list[list[str]]) -> None:
    """The same layout with each row on one line, as a pipe or a file needs it."""
    from rich.cells import cell_len

    padded = []
    for column in zip_longest(columns, *rows, fillvalue=""):
        width = max(map(cell_len, column))
        padded.append([f" {cell}{' ' * (width - cell_len(cell))} " for cell in column])
    heading, *lines = map(" ".join, zip(*padded, strict=True))
    rule = "─" if (sys.stdout.encoding or "utf").lower().startswith("utf") else "-"
    print("\n".join([heading, rule * cell_len(heading), *lines]), flush=True)


def notice(text: str) -> None:
    print(plain(text), file=sys.stderr, flush=True)


def report_error(error: object) -> None:
    notice(f"error: {error}")


def reported(outcomes: Iterable["Answer | samevoice.Failure"], json: bool) -> Iterator[Answer]:
    """Print JSON lines, errors and warnings as they come, and pass the answers on."""

    for outcome in outcomes:
        if json:
            print_json(outcome.to_json())
        if isinstance(outcome, samevoice.Failure):
            report_error(outcome)
            continue
        yield outcome
        if warning := getattr(outcome, "warning", None):
            notice(f"warning: {outcome.path}: {warning}")


@contextmanager
def show_progress() -> Iterator[None]:
    token = progress.listener.set(_with_bar if sys.stderr.isatty() else None)
    try:
        yield
    finally:
        progress.listener.reset(token)


def _with_bar(items: Iterable[Any], description: str, total: int | None) -> Iterator[Any]:
    if total is not None and total < 2:
        yield from items
        return
    from rich.console import Console
    from rich.progress import Progress

    # Rich would otherwise send results meant for a pipe to the bar's own stream.
    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        yield from bar.track(items, total=total, description=description)
