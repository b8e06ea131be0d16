"""The `samevoice` command. Modules here parse, call and print; they import the rest only when run."""

import atexit
import gc
import io
import sys
from importlib import import_module
from typing import Annotated

import typer

from samevoice.cli.terminal import report_error, show_progress
from samevoice.errors import SamevoiceError

# Command name, and the module and function that carry it out, in the order of `--help`.
COMMANDS = {
    "enroll": "enroll:enroll",
    "identify": "identify:identify",
    "verify": "identify:verify",
    "compare": "compare:compare",
    "timeline": "timeline:timeline",
    "group": "group:group",
    "speech": "speech:speech",
    "list": "manage:list_speakers",
    "recordings": "recordings:recordings",
    "play": "recordings:play",
    "relabel": "recordings:relabel",
    "remove": "manage:remove",
    "rename": "manage:rename",
    "merge": "manage:merge",
    "check": "manage:check",
    "export": "recordings:export",
    "rebuild": "manage:rebuild",
    "copy": "manage:copy",
    "serve": "serve:serve",
    "models": "models:app",
    "embed": "embed:embed",
    "train": "train:train",
    "adapt": "adapt:adapt",
    "evaluate": "evaluate:evaluate",
    "score": "score:score",
    "phones": "phones:phones",
    "prompts": "prompts:prompts",
}


def _print_version(asked: bool) -> None:
    if asked:
        print(f"samevoice {import_module('importlib.metadata').version('samevoice')}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Recognise a speaker, in any language they speak."""


def build_app(names: list[str]) -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_root)
    for name in names:
        module, attribute = COMMANDS[name].split(":")
        command = getattr(import_module(f"{__name__}.{module}"), attribute)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def main(arguments: list[str] | None = None) -> None:
    """Without `arguments`, Typer reads the command line itself, and expands wildcards on Windows."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name that the locale lacks is spelt out
    if arguments is None:
        atexit.register(gc.freeze)  # collecting every module as Python exits is a tenth of a short command
    asked = [name for name in (sys.argv[1:] if arguments is None else arguments)[:1] if name in COMMANDS]
    try:
        with show_progress():
            build_app(asked or list(COMMANDS))(arguments, prog_name="samevoice")
    except SamevoiceError as error:
        report_error(error)
        sys.exit(1)
    except OSError as error:
        report_error(f"{error.filename}: {error.strerror}" if error.filename else error.strerror or error)
        sys.exit(1)
    except MemoryError as error:
        detail = f" ({error})" if str(error) else ""
        report_error(f"out of memory{detail}; free some, or give shorter recordings or a shorter list")
        sys.exit(1)
    except ModuleNotFoundError as error:
        report_error(f"this needs the package {error.name}, from one of the extras: pip install '.[all]'")
        sys.exit(1)
    except ImportError as error:
        report_error(f"a library cannot be loaded ({error}); is memory short, or the installation damaged?")
        sys.exit(1)
