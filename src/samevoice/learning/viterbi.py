"""Two searches by dynamic programming: the best cuts of a sequence, and its best labels."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from samevoice.arrays import Array

Span = tuple[int, int]  # a first item, and one past the last


def best_spans(length: int, shortest: int, longest: int, worth: Callable[[Array, int], Array]) -> list[Span]:
    """Cut `length` items into spans of the greatest total `worth(starts, end)`; `longest` ≥ 2 `shortest`."""
    totals = np.r_[0, np.full(length, -np.inf)]
    previous = np.zeros(length + 1, int)
    for end in range(shortest, length + 1):
        starts = np.arange(max(0, end - longest), end - shortest + 1)
        options = totals[starts] + worth(starts, end)
        previous[end], totals[end] = starts[options.argmax()], options.max()
    cuts = [length]
    while cuts[-1]:
        cuts.append(int(previous[cuts[-1]]))
    return list(pairwise(reversed(cuts)))


def best_labels(scores: Array, switch_costs: Array) -> Array:
    """Viterbi's path through (steps, labels) `scores`, paying `switch_costs[t]` to change label at step t."""
    totals = scores.astype(float)
    for step in range(1, len(totals)):
        totals[step] += np.maximum(totals[step - 1], totals[step - 1].max() - switch_costs[step])
    labels: Array = totals.argmax(axis=1)
    for step in range(len(totals) - 1, 0, -1):
        if totals[step - 1, labels[step]] >= totals[step - 1].max() - switch_costs[step]:
            labels[step - 1] = labels[step]
    return labels


def spans_of(labels: Array) -> list[Span]:
    """The runs of equal labels."""
    return list(pairwise([0, *(1 + np.flatnonzero(labels[1:] != labels[:-1])).tolist(), len(labels)]))
