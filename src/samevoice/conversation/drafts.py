"""The first step of clustering: cuts a passage where the voice changes, and joins segments that are surely
one person's. A speaker may be left with several drafts, but a draft should not hold two speakers.
"""

import numpy as np

from samevoice.arrays import Array
from samevoice.conversation.embedding import Track
from samevoice.conversation.resegmentation import main_speakers
from samevoice.conversation.segmentation import Segmentation
from samevoice.conversation.settings import CELLS_PER_SECOND, Settings
from samevoice.conversation.voices import VoiceStats
from samevoice.learning.viterbi import Span, best_spans


def drafts(cells: Segmentation, track: Track, settings: Settings, fewest: int = 1) -> Array:
    """(cells, drafts) activity, with one draft in each cell, and `fewest` of them if there are enough."""
    spans = segments(cells, track.vectors, settings)
    members = np.eye(len(spans), dtype=bool).repeat(np.diff(spans)[:, 0], axis=0)
    members = _joined(members, cells, track, settings, settings.draft_likeness[0], fewest)
    voices = [VoiceStats.of(own, cells, track) for own in members.T]
    least = min(settings.least_seconds, max(one.seconds for one in voices))
    members = main_speakers(cells, track, [one for one in voices if one.seconds >= least], settings)
    return _joined(
        members[:, members.any(axis=0)], cells, track, settings, settings.draft_likeness[1], fewest
    )


def segments(cells: Segmentation, vectors: Array, settings: Settings) -> list[Span]:
    """The cuts that leave the least scatter about each segment's mean, at a cost that is lower in a pause."""
    sums = np.pad(vectors * cells.clean[:, None], [(1, 0), (0, 0)]).cumsum(axis=0)
    counts, costs = np.r_[0, cells.clean.cumsum()], np.r_[settings.change_cost * (1 - 0.6 * cells.breaks), 0]

    def worth(starts: Array, end: int) -> Array:
        totals = sums[end] - sums[starts]
        explained: Array = np.einsum("ij,ij->i", totals, totals) / (counts[end] - counts[starts] + 1e-3)
        return explained - float(costs[end])

    return best_spans(len(cells), *settings.segment_cells, worth)


def corrected_cosines(products: Array, seconds: Array, reliability: float, settings: Settings) -> Array:
    """From the dot products of sums of vectors: their cosines, corrected for the noise in a short one."""
    noise = settings.noise_seconds * (1 - reliability) / reliability
    scales = np.sqrt((1 + noise / (seconds + 1e-3)) / (products.diagonal() + 1e-9))
    return np.asarray(products * scales * scales[:, None])


def _joined(
    members: Array, cells: Segmentation, track: Track, settings: Settings, likeness: float, fewest: int
) -> Array:
    """Centroid linkage."""
    weights = members.T * cells.clean / np.float32(CELLS_PER_SECOND)
    sums, seconds = weights @ track.vectors, weights.sum(axis=1)
    products, members = (sums @ sums.T).astype(float), members.copy()
    alive = np.ones(len(seconds), bool)
    while alive.sum() > 1:
        cosines = corrected_cosines(products, seconds, track.reliability, settings)
        cosines = np.triu(cosines * np.outer(alive, alive), 1)
        if (alive & (seconds >= settings.least_seconds)).sum() <= fewest > 1:
            cosines[np.minimum.outer(seconds, seconds) >= settings.least_seconds] = 0
        kept, gone = divmod(int(cosines.argmax()), len(cosines))
        if cosines[kept, gone] < likeness:
            break
        products[kept] += products[gone]
        products[:, kept] += products[:, gone]
        seconds[kept] += seconds[gone]
        members[:, kept] |= members[:, gone]
        alive[gone] = False
    return members[:, alive]
