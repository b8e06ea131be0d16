"""`samevoice timeline`."""

import inspect
import re
import sys
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import asdict, replace
from io import BufferedReader
from pathlib import Path
from typing import Annotated, cast

from typer import Argument, BadParameter, Option

import samevoice
from samevoice.cli.models import choose_model
from samevoice.cli.options import FalseAccept, Json, Languages, ModelOption, Reading, Rttm, reads_audio
from samevoice.cli.terminal import notice, print_json, print_line, print_table
from samevoice.outputs import PICTURE, check_output

_PICTURES = (".png", ".svg", ".pdf")
_ALL_CHANNELS = 0  # in `Reading`, whose own channels count from 1

Sources = Annotated[
    list[str],
    Argument(
        metavar="[GALLERY] FILE",
        help="A gallery of people to name, if there is one, and a conversation; - reads standard input.",
    ),
]
Speakers = Annotated[
    str | None, Option(metavar="N|N-M", help="How many people speak, if you know: 2, or 2-4, or 3-, or -5.")
]
TranscriptOption = Annotated[
    Path | None, Option(help="Print this SRT, WebVTT or Whisper JSON with the speakers' names.")
]
Enroll = Annotated[
    list[str] | None,
    Option(
        metavar="LABEL=NAME", help="Enrol a stranger of this recording, as in 'Stranger 2=Ana'; repeatable."
    ),
]


def _channel(text: str) -> int:
    if text != "all" and not (text.isdecimal() and int(text)):
        raise BadParameter("give a channel, counted from 1, or all")
    return _ALL_CHANNELS if text == "all" else int(text)


def _or_all_channels(command: Callable[..., None]) -> Callable[..., None]:
    """Widen the option `--channel` that `reads_audio` gave a command."""
    about = "Use only this channel, counted from 1; all follows each on its own, as for a call."
    wider = Annotated[int | None, Option(parser=_channel, metavar="N|all", help=about)]
    parameters = dict(inspect.signature(command).parameters)
    parameters["channel"] = parameters["channel"].replace(annotation=wider)
    command.__signature__ = inspect.Signature(list(parameters.values()))  # type: ignore[attr-defined]
    command.__annotations__["channel"] = wider
    return command


@_or_all_channels
@reads_audio
def timeline(
    sources: Sources,
    json: Json = False,
    rttm: Rttm = False,
    transcript: TranscriptOption = None,
    picture: Annotated[Path | None, Option(help="Also draw the timeline to this PNG, SVG or PDF.")] = None,
    speakers: Speakers = None,
    enroll: Enroll = None,
    force: Annotated[bool, Option("--force", help="Enrol even what would be refused.")] = False,
    live: Annotated[bool, Option("--live", help="Tell each change of speaker as the sound arrives.")] = False,
    false_accept: FalseAccept = 0.01,
    model: ModelOption = None,
    *,
    languages: Languages = None,
    reading: Reading,
) -> None:
    """Say who spoke when in a recording, and in which language."""
    *location, file = sources
    by_channel = reading.channel == _ALL_CHANNELS
    if len(location) > 1:
        raise BadParameter("give one recording, after the gallery if there is one")
    if json + rttm + bool(transcript) > 1:
        raise BadParameter("choose one of --json, --rttm and --transcript")
    if enroll and not location:
        raise BadParameter("needs a gallery", param_hint="--enroll")
    if live and any([rttm, transcript, picture, speakers, enroll, by_channel, reading.start, reading.end]):
        raise BadParameter("goes only with --json, --false-accept and the options that describe the sound")
    newcomers = [_newcomer(text) for text in enroll or []]
    words = samevoice.read_transcript(transcript) if transcript else None
    if picture:
        if picture.suffix.lower() not in _PICTURES:
            raise BadParameter(f"the name must end in {', '.join(_PICTURES)}", param_hint="--picture")
        # Imported now, so that a missing extra shows before the work and not after it.
        from samevoice.conversation.picture import draw

        check_output(picture, PICTURE)

    with ExitStack() as stack:
        opened = samevoice.Gallery(location[0], model, languages=languages) if location else None
        gallery = None if opened is None else stack.enter_context(opened)
        alone = None if location else samevoice.load_model(choose_model(model), languages=languages)
        if live:
            pipe = sys.stdin.buffer if file == "-" else stack.enter_context(Path(file).open("rb"))
            audio = samevoice.Audio(file, **asdict(reading))
            return _follow(gallery, cast(BufferedReader, pipe), audio, false_accept, alone, json)
        audio = replace(reading, channel=reading.channel or None).audio(file)
        found = samevoice.timeline(
            gallery, audio, false_accept=false_accept, speakers=speakers, by_channel=by_channel, model=alone
        )
        if gallery is not None and newcomers:
            found = _enrolled(gallery, audio, found, newcomers, force)
    if words:
        sys.stdout.flush()
        sys.stdout.buffer.write(words.named(found).encode())  # the formats are UTF-8, whatever the locale
    elif json:
        print_json(found.to_json())
    elif rttm:
        for line in found.rttm().splitlines():
            print_line(line)
    else:
        _print_turns(found)
    return draw(found, picture) if picture else None


def _newcomer(text: str) -> tuple[str, str]:
    if not (parts := re.fullmatch(r"\s*(?:stranger[ _]?)?(\d+)\s*=(.*\S.*)", text, re.IGNORECASE)):
        raise BadParameter("give a label and a name, as in 'Stranger 2=Ana'", param_hint="--enroll")
    return f"Stranger {parts[1]}", parts[2]


def _enrolled(
    gallery: "samevoice.Gallery",
    audio: "samevoice.Audio",
    found: "samevoice.Timeline",
    newcomers: list[tuple[str, str]],
    force: bool,
) -> "samevoice.Timeline":
    """The same timeline with the newcomers' names."""
    from samevoice.conversation.strangers import check_stranger

    if len(dict(newcomers)) < len(newcomers):
        raise BadParameter("gives one stranger two names", param_hint="--enroll")
    for label, _ in newcomers:
        check_stranger(found, label)
    names = {}
    for label, name in newcomers:
        done = samevoice.enroll_stranger(gallery, audio, found, label, name, force=force)
        names[label] = done.speaker
        notice(f"enrolled {label} as {done.speaker}, from {done.speech_seconds:.1f} s of speech")
        if done.warning:
            notice(f"warning: {done.path}: {done.warning}")
    turns = [
        replace(turn, speaker=names[turn.speaker], enrolled=True) if turn.speaker in names else turn
        for turn in found.turns
    ]
    return replace(found, turns=turns)


def _follow(
    gallery: "samevoice.Gallery | None",
    pipe: BufferedReader,
    audio: "samevoice.Audio",
    false_accept: float,
    model: "samevoice.Model | None",
    json: bool,
) -> None:
    from samevoice.conversation.pipes import live_events

    for event in live_events(gallery, pipe, audio, false_accept, model):
        if json:
            print_json(event.to_json())
        else:
            print_line(f"{_clock(event.start)}  {event.speaker or ('…' if event.speaking else '(silence)')}")


def _print_turns(found: "samevoice.Timeline") -> None:
    columns = ["from", "to", "speaker", "language", "llr", *["channel"] * bool(found.turns[0].channel)]
    rows = [
        (
            _clock(turn.start),
            _clock(turn.end),
            turn.speaker,
            turn.language,
            turn.llr and f"{turn.llr:.1f}",
            turn.channel,
        )[: len(columns)]
        for turn in found.turns
    ]
    print_table(columns, rows)


def _clock(seconds: float) -> str:
    minutes, tenths = divmod(round(seconds * 10), 600)
    return f"{minutes // 60}:{minutes % 60:02}:{tenths / 10:04.1f}"
