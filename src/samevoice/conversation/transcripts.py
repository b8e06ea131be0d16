"""Puts a timeline's names on a transcript: SRT, WebVTT or Whisper's JSON. All else in it stays as it was."""

import html
import json
import math
import os
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

from pysubs2.formats.subrip import SubripFormat
from pysubs2.formats.webvtt import WebVTTFormat

from samevoice.conversation.turns import Timeline
from samevoice.errors import ListError

MAX_BYTES = 64 * 2**20
_NEAR_SECONDS = 1.0  # a word in a pause goes to a turn this close: a recogniser's times are rough
_SUBTITLES: dict[str, type[SubripFormat]] = {"srt": SubripFormat, "vtt": WebVTTFormat}
_PARAGRAPHS = re.compile(r"(\n[^\S\n]*\n\s*)")
_WORD_TIME = re.compile(r"(<[\d:.]{9,}>)")
_VOICE_TAG = re.compile(r"</?v(?:[ .\t][^<>]*)?>")
_PLACING = re.compile(r"(?:\{\\[^{}]*\})*")  # such as {\an8}, which players expect first in a cue
_DASH = re.compile(r"[-‐–—]\s*")
# SRT has no escapes, so look-alikes stand in for what would make a tag or a time.
_NOT_SRT_MARKUP = str.maketrans("<>{}\\:", "‹›｛｝＼：")


@dataclass(frozen=True)
class Transcript:
    format: str  # "srt", "vtt" or "json"
    text: str

    def named(self, timeline: Timeline) -> str:
        """The transcript in its own format, with a name wherever somebody spoke."""
        speakers = _Speakers(timeline)
        if self.format == "json":
            document = json.loads(self.text)
            for item, start, end in _timed_items(document):
                item["speaker"] = speakers.during(start, end)
            # A lone surrogate, which Whisper can leave in a word, goes back to being an escape.
            return json.dumps(document, ensure_ascii=False).encode(errors="backslashreplace").decode() + "\n"
        parts = _PARAGRAPHS.split(self.text.rstrip("\n"))
        return "".join(_named_paragraph(part, self.format, speakers) for part in parts) + "\n"


def read_transcript(path: str | os.PathLike[str]) -> Transcript:
    """Its content shows its format. Raises `ListError` for a file that is none of the three."""
    with Path(path).open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise ListError(f"{path}: is larger than the limit of {MAX_BYTES // 2**20} MB for a transcript")
    try:
        text = re.sub("\r\n?", "\n", content.decode(json.detect_encoding(content)))
    except UnicodeError:
        raise ListError(f"{path}: is not UTF-8 text; save it as UTF-8") from None
    if text.lstrip().startswith("{"):
        try:
            timed = list(_timed_items(json.loads(text)))
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
            raise ListError(f"{path}: is not Whisper's JSON ({error})") from None
        if not timed:
            raise ListError(f"{path}: has no segments or words with a start and an end")
        return Transcript("json", text)
    if WebVTTFormat.guess_format(text):
        return Transcript("vtt", text)
    if any(_times(line, "srt") for line in text.split("\n")):
        return Transcript("srt", text)
    raise ListError(f"{path}: is not SRT, WebVTT or Whisper's JSON")


class _Speakers:
    """Looks up who spoke when."""

    def __init__(self, timeline: Timeline) -> None:
        self._turns = sorted(timeline.turns, key=lambda turn: turn.start)
        self._starts = [turn.start for turn in self._turns]
        self._reaches = list(accumulate((turn.end for turn in self._turns), max))

    def during(self, start: float, end: float) -> str | None:
        """Who says most between two times. Of two who speak throughout, the longer turn wins."""
        first = bisect_left(self._reaches, start - _NEAR_SECONDS)
        nearby = self._turns[first : bisect_left(self._starts, end + _NEAR_SECONDS)]
        shared = {turn: round(min(end, turn.end) - max(start, turn.start), 2) for turn in nearby}
        seconds: dict[str, float] = defaultdict(float)
        for turn in nearby:
            seconds[turn.speaker] += max(shared[turn], 0)
        near = (turn for turn in nearby if shared[turn] >= -_NEAR_SECONDS)
        best = max(
            near, key=lambda one: (seconds[one.speaker], shared[one], one.end - one.start), default=None
        )
        return best.speaker if best else None


def _timed_items(document: dict[str, Any]) -> Iterator[tuple[dict[str, Any], float, float]]:
    """The segments and words of Whisper, WhisperX, OpenAI's API and whisper.cpp, with their seconds."""
    for key in "segments", "words", "word_segments", "transcription", "tokens":
        for item in (one for one in document.get(key) or () if isinstance(one, dict)):
            if offsets := item.get("offsets"):
                yield item, _finite(offsets["from"]) / 1000, _finite(offsets["to"]) / 1000
            elif item.get("start") is not None and item.get("end") is not None:
                yield item, _finite(item["start"]), _finite(item["end"])
            yield from _timed_items(item)


def _finite(time: Any) -> float:
    if not math.isfinite(seconds := float(str(time))):
        raise ValueError(f"{time} is not a time")
    return seconds


def _seconds_in(text: str, format: str) -> list[float]:
    reader = _SUBTITLES[format]
    return [reader.timestamp_to_ms(stamp) / 1000 for stamp in reader.TIMESTAMP.findall(text)]


def _times(line: str, format: str) -> list[float]:
    """The start and end of a cue, if this is its line of times."""
    return times if "-->" in line and len(times := _seconds_in(line, format)) == 2 else []


def _named_paragraph(paragraph: str, format: str, speakers: _Speakers) -> str:
    """Names are put in place, because pysubs2's writer would drop positions, identifiers and comments."""
    lines = paragraph.split("\n")
    heads = [number for number, line in enumerate(lines) if _times(line, format)]
    for head, after in pairwise([*heads, len(lines)]):
        said = lines[head + 1 : after]
        if format == "vtt":
            said = [_VOICE_TAG.sub("", line) for line in said]
        if said:
            start, end = _times(lines[head], format)
            lines[head + 1 : after] = _named_cue(said, start, end, format, speakers).split("\n")
    return "\n".join(lines)


def _named_cue(lines: Sequence[str], start: float, end: float, format: str, speakers: _Speakers) -> str:
    text = "\n".join(lines)
    if format == "vtt" and len(words := _WORD_TIME.split(text)) > 1:
        parts = [words[0], *map(str.__add__, words[1::2], words[2::2])]
        starts = [start]
        for stamp in words[1::2]:
            starts += _seconds_in(stamp, format)[:1] or starts[-1:]
    elif len(lines) > 1 and all(map(_DASH.match, lines)):  # a line for each of two speakers
        parts = [f"{line}\n" for line in lines[:-1]] + [lines[-1]]
        before = accumulate(map(len, parts[:-1]), initial=0)
        starts = [start + (end - start) * letters / len(text) for letters in before]
    else:
        parts, starts = [text], [start]

    named, last = "", None
    for part, span in zip(parts, pairwise([*starts, end]), strict=True):
        if part and (name := speakers.during(*span)) not in (None, last):
            shown = " ".join("".join(char if char >= " " else " " for char in name).split())
            if format == "vtt":
                part = f"{'</v>' if last else ''}<v {html.escape(shown, quote=False)}>{part}"
            else:
                lead = (_DASH.match(part) or _PLACING.match(part) or [""])[0]
                part = f"{lead}{shown.translate(_NOT_SRT_MARKUP)}: {part[len(lead) :]}"
            last = name
        named += part
    return named
