from dataclasses import asdict
from typing import Annotated

from typer import Argument

import samevoice
from samevoice.cli.models import choose_model
from samevoice.cli.options import (
    Device,
    FalseAccept,
    Json,
    Languages,
    ModelOption,
    Precision,
    Reading,
    reads_audio,
)
from samevoice.cli.terminal import notice, print_json, print_line

File = Annotated[str, Argument(metavar="FILE", help="A recording; - reads standard input.")]


@reads_audio
def compare(
    first: File,
    second: File,
    model: ModelOption = None,
    false_accept: FalseAccept = 0.01,
    *,
    languages: Languages = None,
    reading: Reading,
    device: Device = "cpu",
    precision: Precision = "int8",
    json: Json = False,
) -> None:
    """Say whether two recordings are of the same speaker."""

    loaded = samevoice.load_model(
        choose_model(model), device=device, precision=precision, languages=languages
    )
    one, other = reading.audio(first), reading.audio(second)
    result = samevoice.compare(one, other, loaded, false_accept=false_accept)
    for file, warning in zip([first, second], result.warnings, strict=True):
        if warning:
            notice(f"warning: {file}: {warning}")
    if json:
        print_json({"paths": [first, second]} | asdict(result))
    elif result.llr is None:
        print_line(f"similarity {result.similarity:.3f}; `samevoice adapt` turns this into a decision")
    else:
        verdict = (
            "same speaker" if result.same else "different speakers" if result.llr < 0 else "inconclusive"
        )
        print_line(f"{verdict} (log-likelihood ratio {result.llr:.1f})")
