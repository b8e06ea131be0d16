"""Names for the array types, and flat dictionaries of arrays: the form in which things are stored."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
Arrays = dict[str, Array]


def nest(prefix: str, arrays: Arrays) -> Arrays:
    """Give the arrays of one part names that cannot clash with those of another."""
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def unnest(prefix: str, arrays: Arrays) -> Arrays:
    """Take back the part that `nest` named."""
    start = f"{prefix}."
    return {name.removeprefix(start): array for name, array in arrays.items() if name.startswith(start)}
