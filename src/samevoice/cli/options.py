"""Arguments and options that several commands share."""

import inspect
import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass, replace
from functools import wraps
from typing import Annotated, Any, Literal

from typer import Argument, BadParameter, Option

import samevoice
from samevoice.encoders.pretrained import PRETRAINED

GalleryArgument = Annotated[str, Argument(metavar="GALLERY", help="A gallery file, or a PostgreSQL URL.")]
FILES_HELP = "Recordings, or folders of them; - reads standard input."
Files = Annotated[list[str], Argument(metavar="FILE...", help=FILES_HELP)]
ModelOption = Annotated[
    str | None,
    Option(
        "--model", help=f"{', '.join(PRETRAINED)}, a folder from train or adapt, an ONNX file or a plug-in."
    ),
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Rttm = Annotated[bool, Option("--rttm", help="Print RTTM.")]
FalseAccept = Annotated[float, Option(help="The share of strangers that may be accepted; 0.01 is 1%.")]
Features = Annotated[str | None, Option(help="mfcc, lpcc, rpcc, glfcc, or a combination such as mfcc+lpcc.")]
Components = Annotated[int | None, Option(min=1, help="Gaussians in each mixture.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on the Dask cluster at this address.")]
Cache = Annotated[bool, Option(help="Use the cache of features, models and scores, and add to it.")]
Device = Annotated[Literal["cpu", "cuda"], Option(help="Where the neural encoder runs.")]
Precision = Annotated[
    Literal["int8", "float32"], Option(help="The arithmetic of the encoder on a processor.")
]
Languages = Annotated[
    str | None,
    Option(
        metavar="CODES|off",
        envvar="SAMEVOICE_LANGUAGES",
        help="The languages to expect, such as en,es; no other is named. off names none.",
    ),
]


def working(scheduler: str | None, cache: bool) -> AbstractContextManager[None]:
    """On a cluster or here, with the cache or without."""

    if scheduler and not cache:
        raise BadParameter(
            "--no-cache cannot reach a cluster's workers; start them with an empty SAMEVOICE_CACHE"
        )
    return samevoice.connected(scheduler) if cache else samevoice.no_cache()


@dataclass(frozen=True)
class Reading:
    """How to read each recording. The fields are options of a command, and fields of `Audio`."""

    channel: Annotated[int | None, Option(min=1, help="Use only this channel, counted from 1.")] = None
    start: Annotated[float, Option(min=0, help="Start at this second of each recording.")] = 0
    end: Annotated[float | None, Option(min=0, help="Stop at this second of each recording.")] = None
    track: Annotated[
        int | None, Option(min=1, help="Use this audio track, counted from 1, and not the default one.")
    ] = None
    rate: Annotated[int | None, Option(metavar="HZ", help="The sample rate of files with no header.")] = None
    coding: Annotated[
        str | None, Option(help="The coding of files with no header, such as mulaw, alaw or s16le.")
    ] = None

    def audio(self, file: str) -> "samevoice.Audio":

        return samevoice.Audio(sys.stdin.buffer.read() if file == "-" else file, label=file, **asdict(self))

    def recordings(self, files: Sequence[str]) -> list["samevoice.Audio"]:
        """The audio of each file, and of each recording in a folder."""
        from samevoice.audio import expand

        return list(expand(map(self.audio, files)))

    def listed(self, row: "samevoice.Audio") -> "samevoice.Audio":
        """The audio of a row of a list, whose own range and channel stand."""
        return replace(
            row, channel=row.channel or self.channel, track=self.track, rate=self.rate, coding=self.coding
        )


def reads_audio(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options of `Reading`, in place of its keyword-only parameter `reading`."""
    options = inspect.signature(Reading).parameters

    @wraps(command)
    def run(**given: Any) -> None:
        reading = Reading(**{name: given.pop(name) for name in options})
        command(reading=reading, **given)

    parameters = [
        parameter.replace(kind=parameter.KEYWORD_ONLY)
        for name, own in inspect.signature(command).parameters.items()
        for parameter in (options.values() if name == "reading" else [own])
    ]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
