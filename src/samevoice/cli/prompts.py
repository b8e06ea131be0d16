"""`samevoice prompts`: screens enrolment prompts."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import samevoice
from samevoice.cli.options import Json
from samevoice.cli.terminal import notice, print_json, print_line
from samevoice.errors import ListError

_MAX_PROMPTS = 1_000_000


def prompts(
    file: Annotated[Path, Argument(metavar="FILE", help="A text file with one prompt on each line.")],
    suitable: Annotated[bool, Option("--suitable", help="Print only the prompts that pass.")] = False,
    json: Json = False,
) -> None:
    """Flag the words in Kannada enrolment prompts that leave long pauses."""
    from samevoice.corpus.tables import open_list

    total = passed = 0
    with open_list(file, _MAX_PROMPTS) as lines:
        for number, line in enumerate(map(str.strip, lines), 1):
            if not line:
                continue
            screening = samevoice.screen_prompt(line)
            total += 1
            passed += screening.suitable
            if suitable and not screening.suitable:
                continue
            if json:
                flags = [flag._asdict() for flag in screening.flags]
                print_json(
                    {"line": number, **screening._asdict(), "flags": flags, "suitable": screening.suitable}
                )
            elif suitable:
                print_line(line)
            else:
                verdict = "flagged" if screening.flags else "ok" if screening.kannada else "not Kannada"
                print_line(f"{number}. {verdict}: {line}")
                for flag in screening.flags:
                    print_line(f"    {flag.word}: {flag.rule}: {flag.reason}")
    if not total:
        raise ListError(f"{file}: holds no prompts")
    notice(f"{passed} of {total} prompts are suitable")
