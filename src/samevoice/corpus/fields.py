"""Turns the text of one entry, from any form of list, into a `Recording`."""

import math
import re
import unicodedata
from collections.abc import Mapping
from pathlib import Path

from samevoice.corpus.languages import optional_language
from samevoice.corpus.recording import Recording
from samevoice.errors import ListError

MAX_RECORDINGS = 3_000_000

Entry = tuple[str, Recording]  # with the name by which a trial list knows it

_ROLES = {
    **dict.fromkeys(["enrol", "enroll", "enrolment", "enrollment", "train", "training"], "enrol"),
    **dict.fromkeys(["dev", "development", "validation"], "dev"),
    **dict.fromkeys(["test", "eval", "evaluation", "probe"], "test"),
}
_SIDES = {"a": 1, "b": 2, "left": 1, "right": 2}


def recording_from(path: Path, fields: Mapping[str, str], *, need_speaker: bool) -> Recording:
    speaker = unicodedata.normalize("NFC", fields.get("speaker", "").strip())
    if need_speaker and not speaker:
        raise ListError("no speaker is given")
    start, end = _seconds("start", fields.get("start", "")) or 0.0, _seconds("end", fields.get("end", ""))
    if end is not None and end <= start:
        raise ListError(f"the end, {end:g} s, is not after the start, {start:g} s")
    return Recording(
        path,
        speaker or None,
        optional_language(fields.get("language", "")),
        _role(fields.get("role", "").strip()),
        fields.get("session", "").strip() or None,
        fields.get("text", "").strip() or None,
        start,
        end,
        channel_number(fields.get("channel", "")),
        label=fields.get("label", "").strip() or None,
    )


def locate(written: str, *folders: Path) -> Path:
    """The first place in `folders` that holds a listed file; failing that, where it was first looked for."""
    if not written:
        raise ListError("no path is given")
    if "\0" in written or "\n" in written:
        raise ListError(f"{written[:80]!r} is not a path")
    spellings = dict.fromkeys([written, written.replace("\\", "/")])
    places = [folder / spelling for folder in folders for spelling in spellings]
    return next((place for place in places if len(places) == 1 or place.exists()), places[0])


def channel_number(text: str) -> int | None:
    if not (text := text.strip().casefold()):
        return None
    if text in _SIDES:
        return _SIDES[text]
    if not (whole := re.fullmatch(r"0*([1-9]\d?)([.,]0+)?", text)):
        raise ListError(f"the channel is {text!r}; use a number counted from 1, or A or B")
    return int(whole[1])


def _role(text: str) -> str | None:
    if text and text.casefold() not in _ROLES:
        raise ListError(f"the role is {text!r}; use enrol, dev or test")
    return _ROLES.get(text.casefold())


def _seconds(name: str, text: str) -> float | None:
    if not (text := text.strip()):
        return None
    if re.fullmatch(r"[1-9]\d?,\d{3}", text):
        raise ListError(f"the comma in the {name}, {text!r}, may mark thousands or decimals; use a point")
    try:
        seconds = float(text.replace(",", "."))
    except ValueError:
        seconds = math.nan
    if not 0 <= seconds < math.inf:
        raise ListError(f"the {name} is {text!r}, which is not a number of seconds")
    return seconds
