"""Lets long work say how far it is, without knowing who listens."""

from collections.abc import Callable, Iterable
from contextvars import ContextVar
from typing import Any, TypeVar

Item = TypeVar("Item")
Listener = Callable[[Iterable[Any], str, int | None], Iterable[Any]]

listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def track(items: Iterable[Item], description: str, total: int | None) -> Iterable[Item]:
    show = listener.get()
    return show(items, description, total) if show else items
