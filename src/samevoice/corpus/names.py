"""Matches the names in a trial list to recordings that are known by longer ones."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from samevoice.errors import ListError


def match_names(wanted: Iterable[str], known: Sequence[Sequence[str]], source: object) -> dict[str, int]:
    """The position in `known`, where each recording has one name or more, of every wanted name.

    A name matches exactly, or else the end of a path with or without its extension: `id1/a.wav` and `a`
    both find `corpus/id1/a.wav`, unless they would also find another.
    """
    exact = defaultdict(set)
    for position, names in enumerate(known):
        for name in names:
            exact[_tidy(name)].add(position)
    spelt = {name: _tidy(name) for name in wanted}
    partial: dict[str, set[int]] = {name: set() for name in spelt.values() if name not in exact}
    for name, positions in exact.items() if partial else ():
        for ending in _endings(name):
            if ending in partial:
                partial[ending] |= positions
    found = {}
    for name, tidy in spelt.items():
        matches = sorted(exact.get(tidy) or partial[tidy])
        if not matches:
            missing = sum(not positions for positions in partial.values())
            others = f", nor for {missing - 1} more of the list's names" if missing > 1 else ""
            raise ListError(f"{source}: has nothing for {name!r}{others}")
        if len(matches) > 1:
            raise ListError(f"{source}: {name!r} could be {known[matches[0]][0]} or {known[matches[1]][0]}")
        found[name] = matches[0]
    return found


def _tidy(name: str) -> str:
    return name.replace("\\", "/").removeprefix("./")


def _endings(path: str) -> Iterator[str]:
    while path:
        yield path
        stem, _, extension = path.rpartition(".")
        if stem and "/" not in extension:
            yield stem
        path = path.partition("/")[2]
