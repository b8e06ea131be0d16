"""`samevoice phones`: what PR-norm hears in a recording."""

from typing import Annotated

from typer import Argument, Option

import samevoice
from samevoice.cli.options import Json, Reading, reads_audio
from samevoice.cli.terminal import print_json, print_table
from samevoice.errors import ModelError


@reads_audio
def phones(
    file: Annotated[str, Argument(metavar="FILE", help="A recording; - reads standard input.")],
    language: Annotated[
        str | None, Option(help="Name the phones of this language, and not of the one that fits best.")
    ] = None,
    enrolled: Annotated[
        list[str] | None, Option(metavar="CODE", help="Use only this language's recogniser. Repeatable.")
    ] = None,
    model: Annotated[
        str | None, Option(help="A folder from train pr-norm, to use its recognisers and weights.")
    ] = None,
    speech: Annotated[bool, Option("--speech", help="Show only where the speech is.")] = False,
    *,
    reading: Reading,
    json: Json = False,
) -> None:
    """Show a recording's phones, their weights for each language, and where its speech is."""
    from samevoice.corpus.languages import language_code
    from samevoice.language.phones import STRENGTHS
    from samevoice.systems.pr_norm import PrNorm

    if model is None:
        analyser, strengths = samevoice.PhoneAnalyser.shipped(), STRENGTHS
    elif isinstance(system := samevoice.load_model(model).system, PrNorm):
        analyser, strengths = system.analyser, system.strengths
    else:
        raise ModelError(f"{model}: only a pr-norm model has phone recognisers, and this is {system.name}")
    if codes := list(map(language_code, enrolled or ())):
        analyser = analyser.limited_to([analyser.languages[analyser.index_of(code)] for code in codes])
    transcript = samevoice.listen(
        reading.audio(file), analyser, strengths, language and language_code(language)
    )

    if json:
        found = {"speech": transcript.speech} | (
            {} if speech else {"segments": [one._asdict() for one in transcript.segments]}
        )
        print_json({"path": file} | found)
        return
    if not speech:
        print_table(
            ["start", "end", "phone", "heard as", *(f"weight {code}" for code in analyser.languages)],
            [
                [
                    f"{one.start:.2f}",
                    f"{one.end:.2f}",
                    one.phone,
                    one.language,
                    *(f"{it:.2f}" for it in one.weights.values()),
                ]
                for one in transcript.segments
            ],
        )
    print_table(["speech from", "to"], [[f"{first:.2f}", f"{last:.2f}"] for first, last in transcript.speech])
