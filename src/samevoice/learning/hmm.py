"""Viterbi search through three-state, left-to-right hidden Markov models (Rabiner, 1989).

    best[t, state] = emission[t, state] + max(best[t - 1, state], best[t - 1, the state before it])

Staying in a state and leaving it are taken as equally likely, so those terms drop out of the maximum.
Emissions are log-likelihoods. State `s` of model `m` has the number `STATES * m + s`.
"""

import threading
from collections.abc import Sequence

import numpy as np

from samevoice.arrays import Array

STATES = 3
# Two threads in loops of tiny array operations lose more by passing the interpreter lock than they gain.
_one_search_at_a_time = threading.Lock()


def align(emissions: Sequence[Array], optional: Sequence[Array]) -> list[Array]:
    """The best path of each utterance through its own chain of models; all are searched at once.

    `emissions[u]` is (frames, STATES * models). `optional[u]` (models,) marks the models that may be passed
    over, no two of them adjacent. Each utterance needs a frame for every state that it cannot pass over.
    """
    frames, widths = np.array([one.shape for one in emissions]).T
    count, jump = len(emissions), STATES + 1
    padded = np.zeros((frames.max(), count, widths.max()), np.float32)
    # `jump` columns stand before the chain; the last of them is where every path starts.
    best = np.full((count, jump + widths.max()), -np.inf, np.float32)
    best[:, jump - 1] = 0
    barred = np.full(padded.shape[1:], -np.inf, np.float32)
    for number, (emission, skips) in enumerate(zip(emissions, optional, strict=True)):
        padded[: len(emission), number, : emission.shape[1]] = emission
        barred[number, STATES * (np.flatnonzero(skips[:-1]) + 1)] = 0

    moved, jumped = np.empty((2, *padded.shape), bool)
    states = widths - 1
    for frame, emission in enumerate(padded):
        stay, move, leap = best[:, jump:], best[:, jump - 1 : -1], best[:, :-jump] + barred
        np.greater(move, stay, out=moved[frame])
        near = np.maximum(stay, move)
        np.greater(leap, near, out=jumped[frame])
        np.add(np.maximum(near, leap), emission, out=stay)
        best[:, jump - 1] = -np.inf
        for number in np.flatnonzero(frames == frame + 1).tolist():
            if optional[number][-1] and stay[number, states[number] - STATES] > stay[number, states[number]]:
                states[number] -= STATES

    paths, rows = np.empty((len(padded), count), int), np.arange(count)
    for frame in reversed(range(len(padded))):
        paths[frame] = states
        steps = np.where(jumped[frame, rows, states], jump, moved[frame, rows, states])
        states = states - steps * (frame < frames)
    return [paths[:length, number] for number, length in enumerate(frames)]


def decode(emissions: Sequence[Array], transitions: Sequence[Array]) -> list[Array]:
    """The best path (frames,) through each of several loops, in which any model may follow any other.

    `emissions[n]` is (frames, models, STATES); `transitions[n][a, b]` is the log weight of b following a. The
    loops cover the same frames, and are searched at once because each step is too small to fill a call.
    """
    frames, loops, models = len(emissions[0]), len(emissions), max(map(len, transitions))
    # Row 0 holds the best way into each model on the next frame; the other rows are its states.
    best = np.full((frames + 1, 1 + STATES, loops, models), -np.inf, np.float32)
    following = np.full((models, loops, models), -np.inf, np.float32)
    for loop, (emission, weights) in enumerate(zip(emissions, transitions, strict=True)):
        best[0, 0, loop, : len(weights)] = 0
        best[1:, 1:, loop, : len(weights)] = emission.transpose(0, 2, 1)
        following[: len(weights), loop, : len(weights)] = weights
    rows, ways = best.reshape(frames + 1, 1 + STATES, -1), np.empty_like(following)
    exits, flat_ways = best[1:, -1].transpose(0, 2, 1)[..., None], ways.reshape(models, -1)
    with _one_search_at_a_time:
        for earlier, same, states, entries, leaving in zip(
            rows[:-1, :-1], rows[:-1, 1:], rows[1:, 1:], rows[1:, 0], exits, strict=True
        ):
            states += np.maximum(earlier, same)
            np.add(leaving, following, out=ways)
            np.maximum.reduce(flat_ways, out=entries)
        return [_traced(best[:, :, loop], following[:, loop]) for loop in range(loops)]


def _traced(best: Array, transitions: Array) -> Array:
    state, model = divmod(int(best[-1, 1:].argmax()), len(transitions))
    path = np.empty(len(best) - 1, int)
    moved = best[:, :-1] > best[:, 1:]
    for frame in reversed(range(len(path))):
        path[frame] = STATES * model + state
        if moved[frame, state, model]:
            state -= 1
            if state < 0:
                state, model = STATES - 1, int((best[frame, -1] + transitions[:, model]).argmax())
    return path
