"""A timeline: the turns of a conversation."""

from dataclasses import asdict, dataclass
from typing import Any

from samevoice.rttm import rttm


@dataclass(frozen=True, slots=True)
class Turn:
    """One person speaking one language."""

    start: float  # seconds into the recording
    end: float
    speaker: str  # an enrolled name, or a label such as "Stranger 1"
    enrolled: bool
    language: str | None  # None if unsure
    llr: float | None  # the evidence for the name, from the voice's best speech; None for a stranger


@dataclass(frozen=True)
class Timeline:
    path: str
    turns: list[Turn]
    channel: int | None = None  # None where the channels were mixed

    def speakers(self) -> list[str]:
        """Everyone who spoke, in order of appearance."""
        return list(dict.fromkeys(turn.speaker for turn in self.turns))

    def to_json(self) -> dict[str, Any]:
        return {"path": self.path, "turns": [asdict(turn) for turn in self.turns]}

    def rttm(self) -> str:
        return rttm(self.path, self.channel, [(turn.start, turn.end, turn.speaker) for turn in self.turns])
