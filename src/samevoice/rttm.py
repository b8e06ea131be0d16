"""NIST's RTTM format, for who spoke when."""

from collections import Counter
from collections.abc import Sequence
from pathlib import PurePath
from urllib.parse import quote


def rttm(path: str, channel: int | list[int | None] | None, turns: Sequence[tuple[float, float, str]]) -> str:
    """Turns are a start, an end and a name, whose spaces become "_", or "%20" if two would then be one.

    There is one channel for all, or a list with that of each turn.
    """
    channels = channel if isinstance(channel, list) else [channel] * len(turns)
    escaped = {name: _escaped(name) for _, _, name in turns}
    uses = Counter(map(_underscored, escaped.values()))
    fields = {
        name: _underscored(text) if uses[_underscored(text)] == 1 else text for name, text in escaped.items()
    }
    recording = _underscored(_escaped(PurePath(path).stem)) or "recording"
    return "".join(
        f"SPEAKER {recording} {channel or 1} {start:.2f} {end - start:.2f} "
        f"<NA> <NA> {fields[name]} <NA> <NA>\n"
        for channel, (start, end, name) in zip(channels, turns, strict=True)
    )


def _escaped(text: str) -> str:
    """Percent-encode whatever a reader of RTTM takes for a separator, a quote, a comment or a blank."""
    return "".join(
        char if char.isprintable() and char not in ' %"#;<' else quote(char, errors="surrogatepass")
        for char in text
    )


def _underscored(escaped: str) -> str:
    return escaped.replace("%20", "_")
