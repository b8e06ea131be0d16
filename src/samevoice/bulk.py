"""Work on many recordings, in which one that cannot be used does not stop the others."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from operator import length_hint
from typing import Any, TypeVar

from samevoice import parallel, progress
from samevoice.errors import AudioError

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Failure:
    """A recording of a batch that could not be used."""

    path: str
    error: str

    def __bool__(self) -> bool:
        return False

    def __str__(self) -> str:
        return f"{self.path}: {self.error}"

    def to_json(self) -> dict[str, Any]:
        return {"path": self.path, "error": self.error}


def each(
    work: Callable[[Item], Result], items: Iterable[Item], description: str
) -> Iterator[Result | Failure]:
    """Yield `work(item)` or a `Failure` for each item, in order, working in parallel and showing progress."""
    outcomes = parallel.run(partial(_or_failure, work), items)
    return iter(progress.track(outcomes, description, length_hint(items) or None))


def _or_failure(work: Callable[[Item], Result], item: Item) -> Result | Failure:
    try:
        return work(item)
    except AudioError as error:
        return Failure(error.name, error.cause)
