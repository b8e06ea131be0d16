import sys
from typing import Annotated, Literal

from typer import Argument, Option, Typer, confirm

from samevoice.cli.options import Json
from samevoice.cli.terminal import notice, print_json, print_line, print_table

_DESCRIPTIONS = {
    "campplus": "CAM++ neural encoder: the accurate one; a 28 MB download",
    "builtin": "classic system that comes with samevoice",
}

app = Typer(no_args_is_help=True, help="List the ready models, or download one.")


@app.command("list")
def list_models(json: Json = False) -> None:
    """Show the ready models, and which are installed."""
    from samevoice.files import models_folder
    from samevoice.models.download import is_installed

    rows = [(name, is_installed(name), about) for name, about in _DESCRIPTIONS.items()]
    if json:
        for row in rows:
            print_json(dict(zip(["model", "installed", "description"], row, strict=True)))
    else:
        cells = [(name, "yes" if installed else "no", about) for name, installed, about in rows]
        print_table(["model", "installed", "description"], cells)
        notice(f"downloads are kept in {models_folder()}")


@app.command()
def pull(
    name: Annotated[Literal["campplus"], Argument(metavar="MODEL", help="campplus")] = "campplus",
    url: Annotated[
        str | None, Option(help="Get the same file from this mirror, not from its makers.")
    ] = None,
) -> None:
    """Download a model, check its hash and install it. A damaged copy is replaced."""
    from samevoice.models.download import pull_campplus

    print_line(f"{name} is installed at {pull_campplus(url)}")


def choose_model(given: str | None) -> str:
    """With no --model: campplus if it is installed or a person agrees to download it, and else builtin."""
    if given is not None:
        return given
    from samevoice.models.download import is_installed, pull_campplus

    if is_installed("campplus"):
        return "campplus"
    at_terminal = sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()
    if at_terminal and confirm(
        "Download campplus, the more accurate model (28 MB, from modelscope.cn)?", err=True
    ):
        pull_campplus()
        return "campplus"
    notice("using the builtin model; `samevoice models pull campplus` gets a more accurate one (28 MB)")
    return "builtin"
