"""A timeline: the turns of a conversation."""

from dataclasses import asdict, dataclass
from typing import Any

from samevoice.rttm import rttm


@dataclass(frozen=True, slots=True)
class Turn:
    """One person speaking one language. It may overlap another person's turn."""

    start: float  # seconds into the recording
    end: float
    speaker: str  # an enrolled name, or a label such as "Stranger 1"
    enrolled: bool
    language: str | None  # None if unsure
    llr: float | None  # the evidence for the name, from the voice's best speech; None for a stranger
    channel: int | None = None  # only where each channel was followed on its own

    def to_json(self) -> dict[str, Any]:
        return {key: value for key, value in asdict(self).items() if key != "channel" or value}


@dataclass(frozen=True)
class Timeline:
    path: str
    turns: list[Turn]  # in order of their starts
    channel: int | None = None  # None where the channels were mixed

    def speakers(self) -> list[str]:
        """Everyone who spoke, in order of appearance."""
        return list(dict.fromkeys(turn.speaker for turn in self.turns))

    def to_json(self) -> dict[str, Any]:
        return {"path": self.path, "turns": [turn.to_json() for turn in self.turns]}

    def rttm(self) -> str:
        channels = [turn.channel or self.channel for turn in self.turns]
        return rttm(self.path, channels, [(turn.start, turn.end, turn.speaker) for turn in self.turns])
