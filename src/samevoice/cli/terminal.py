"""All printing. Results go to stdout and everything else to stderr; users' text is never markup."""

import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Protocol, TypeVar

import samevoice
from samevoice import progress


class _Answer(Protocol):
    @property
    def path(self) -> str: ...

    def to_json(self) -> dict[str, Any]: ...


Answer = TypeVar("Answer", bound=_Answer)


def plain(text: object) -> str:
    """Spell out the control characters with which a name could drive the terminal."""
    return "".join(
        char if char.isprintable() or char in "\u200c\u200d" else ascii(char)[1:-1] for char in str(text)
    )


def print_line(text: str) -> None:
    print(plain(text), flush=True)


def print_json(value: object) -> None:
    print(json.dumps(value, allow_nan=False), flush=True)


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None) -> None:
    from rich.box import SIMPLE_HEAD
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    table = Table(
        *(Column(Text(name), overflow="fold") for name in columns), box=SIMPLE_HEAD, show_edge=False
    )
    for row in rows:
        table.add_row(*(Text("" if cell is None else plain(cell)) for cell in row))
    if title:
        print_line(title)
    # Lines in a pipe or a file stay whole.
    Console(width=None if sys.stdout.isatty() else 10_000).print(table)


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
