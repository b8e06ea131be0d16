"""A timeline, and its form as RTTM."""

from collections import Counter
from dataclasses import asdict, dataclass
from pathlib import PurePath
from typing import Any
from urllib.parse import quote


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
        """NIST's format. A space in a name becomes "_", or "%20" where two names would then be one."""
        escaped = {name: _escaped(name) for name in self.speakers()}
        uses = Counter(map(_underscored, escaped.values()))
        fields = {
            name: _underscored(text) if uses[_underscored(text)] == 1 else text
            for name, text in escaped.items()
        }
        recording = _underscored(_escaped(PurePath(self.path).stem)) or "recording"
        return "".join(
            f"SPEAKER {recording} {self.channel or 1} {turn.start:.2f} {turn.end - turn.start:.2f} "
            f"<NA> <NA> {fields[turn.speaker]} <NA> <NA>\n"
            for turn in self.turns
        )


def _escaped(text: str) -> str:
    """Percent-encode whatever a reader of RTTM takes for a separator, a quote, a comment or a blank."""
    return "".join(
        char if char.isprintable() and char not in ' %"#;<' else quote(char, errors="surrogatepass")
        for char in text
    )


def _underscored(escaped: str) -> str:
    return escaped.replace("%20", "_")
