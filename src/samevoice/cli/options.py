"""Arguments and options that several commands share."""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

if TYPE_CHECKING:
    from samevoice.audio import Audio

GalleryArgument = Annotated[str, Argument(metavar="GALLERY", help="A gallery file, or a PostgreSQL URL.")]
Files = Annotated[list[str], Argument(metavar="FILE...", help="Recordings; - reads standard input.")]
ModelOption = Annotated[
    str | None, Option("--model", help="campplus, builtin, a folder from train or adapt, or an ONNX encoder.")
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Channel = Annotated[int | None, Option(min=1, help="Use only this channel, counted from 1.")]
Start = Annotated[float, Option(min=0, help="Start at this second of each recording.")]
End = Annotated[float | None, Option(min=0, help="Stop at this second of each recording.")]
FalseAccept = Annotated[float, Option(help="The share of strangers that may be accepted; 0.01 is 1%.")]
Features = Annotated[str | None, Option(help="mfcc, lpcc, rpcc, glfcc, or a combination such as mfcc+lpcc.")]
Components = Annotated[int | None, Option(min=1, help="Gaussians in each mixture.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on the Dask cluster at this address.")]
Device = Annotated[Literal["cpu", "cuda"], Option(help="Where the neural encoder runs.")]
Precision = Annotated[Literal["int8", "float32"], Option(help="The arithmetic of campplus on a processor.")]


def audio_of(
    files: Sequence[str], channel: int | None = None, start: float = 0, end: float | None = None
) -> list["Audio"]:
    from samevoice.audio import Audio

    return [
        Audio(sys.stdin.buffer.read() if file == "-" else file, None, start, end, channel, label=file)
        for file in files
    ]
