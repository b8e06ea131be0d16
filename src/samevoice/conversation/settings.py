"""The settings of every stage. They were chosen on the tuning set of benchmarks/conversations.py.

Only those that weigh the gallery's ratios depend on a calibration. The weights of the logistic models
belong to an encoder and its whitening, and recipes/diarisation.py fits them.
"""

import json
from dataclasses import dataclass, field
from functools import cache

from samevoice.files import PARAMETERS

CELL = 10  # frames in a cell: the step in which the speaker can change
CELLS_PER_SECOND = 10
WEIGHTS = PARAMETERS / "diarisation.json"

Weights = dict[str, float]


@dataclass(frozen=True)
class Settings:
    # Segmentation
    passage_seconds: float = 120  # of speech, that is clustered at once
    overlapped: float = 0.4  # the chance of overlap above which a cell stays out of a voice's speech
    # Embedding
    chunk_cells: tuple[int, int] = (25, 55)  # in one pass; in a longer one, CAM++ blurs its speakers
    window_cells: int = 5
    # Clustering
    segment_cells: tuple[int, int] = (3, 40)
    change_cost: float = 1.2  # of a new segment, in squared distance of unit vectors
    noise_seconds: float = 0.75  # of speech whose mean is half noise, if one cell's vector is
    draft_likeness: tuple[float, float] = (0.87, 0.82)  # before and after the drafts are resegmented
    fresh_seconds: float = 8  # of each draft, that the encoder hears again alone
    same_speaker: Weights = field(default_factory=dict)
    merge_above: float = -0.4  # log odds
    # Less is needed of long voices, by this much from this length: a change of language shows most in them.
    long_allowance: tuple[float, float] = (0.5, 12)
    surely_member: float = 4  # the log-likelihood ratio from which the gallery may keep two voices apart
    gallery_weight: float = 0.5  # it hears much the same as the clustering does
    remark_seconds: float = 1.5  # less than this, in phrases of its own, may be a stranger's only words
    remark_above: float = 3  # the log odds from which a remark joins a voice, and may take its name
    least_seconds: float = 0.5  # of clean speech, to be a voice
    most_voices: int = 48  # followed at once; those who have said least make room
    # Resegmentation
    switch_cost: float = 0.6  # in cosines of one cell; a fifth of it at a pause
    second_speaker: Weights = field(default_factory=dict)
    overlap_above: float = -0.9  # log odds; people overlap more than the simulation does
    # Naming
    naming_seconds: float = 20
    # Live
    same_turn: Weights = field(default_factory=dict)  # whether the latest speech is of a known voice
    # Turns
    pause_seconds: float = 1.0  # a longer one ends a turn


@cache
def settings_for(encoder: str) -> Settings:
    """An encoder without weights of its own gets those of the smallest, which are the last."""
    fitted = json.loads(WEIGHTS.read_text())
    return Settings(**fitted.get(encoder, [*fitted.values()][-1]))
