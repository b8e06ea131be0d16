import sys
from typing import Annotated

from typer import Argument, Option, Typer, confirm

from samevoice.cli.options import Json
from samevoice.cli.terminal import notice, print_json, print_line, print_table
from samevoice.encoders.pretrained import BEST, PRETRAINED, best_installed
from samevoice.files import models_folder
from samevoice.language.whisper import release

app = Typer(no_args_is_help=True, help="List the ready models and the plug-ins, or download a model.")


@app.command("list")
def list_models(json: Json = False) -> None:
    """Show the ready models, the language identifier and the plug-ins, and which can be used."""
    from samevoice.models.offers import offers

    rows = [(name, row.installed, row.description) for name, row in PRETRAINED.items()]
    rows.append((release.NAME, release.installed(), release.DESCRIPTION))
    offered = offers()
    if json:
        for row in rows:
            print_json(dict(zip(["model", "installed", "description"], row, strict=True)))
        for plugin, about, error in offered:
            line = {"model": plugin.name, "installed": error is None, "description": about}
            print_json(line | {"plugin": plugin.kind, "package": plugin.package, "error": error})
    else:
        cells = [(name, "yes" if installed else "no", about) for name, installed, about in rows]
        for plugin, about, error in offered:
            origin = f"{plugin.kind} from {plugin.package}" + (f": {about}" if about else "")
            cells.append((plugin.name, "broken" if error else "yes", error or origin))
        print_table(["model", "installed", "description"], cells)
        notice(f"downloads are kept in {models_folder()}")


@app.command()
def pull(
    name: Annotated[str, Argument(metavar="MODEL", help=f"{BEST} or {release.NAME}.")] = BEST,
    url: Annotated[
        str | None, Option(help="Get the same file from this mirror, not from its makers.")
    ] = None,
) -> None:
    """Download a model, check its hash and install it. A damaged copy is replaced."""
    from samevoice.models import download

    print_line(f"{name} is installed at {download.pull(name, url)}")


def choose_model(given: str | None) -> str:
    """With no --model, the best that is installed. A person at a terminal is first offered a better one."""
    download = PRETRAINED[BEST].download
    if given is not None or download is None or PRETRAINED[BEST].installed:
        return given or BEST
    size, host = f"{download.size / 1e6:.0f} MB", download.url.split("/")[2]
    at_terminal = sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()
    if at_terminal and confirm(f"Download {BEST}, the more accurate model ({size}, from {host})?", err=True):
        from samevoice.models.download import pull

        pull(BEST)
        return BEST
    name = best_installed()
    notice(f"using the {name} model; `samevoice models pull {BEST}` gets a more accurate one ({size})")
    return name
