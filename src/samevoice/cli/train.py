from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from samevoice.cli.options import Components, Features, Scheduler
from samevoice.cli.terminal import print_line
from samevoice.systems import SYSTEMS


def train(
    system: Annotated[str, Argument(help=f"One of {', '.join(SYSTEMS)}; join several with + to fuse them.")],
    manifest: Annotated[Path, Option(metavar="LIST", help="Background speakers, who will not be enrolled.")],
    output: Annotated[Path, Option(metavar="FOLDER", help="A new folder for the model.")],
    features: Features = None,
    components: Components = None,
    language: Annotated[
        list[str] | None, Option(help="A language for the background model; repeat it for several.")
    ] = None,
    seed: Annotated[int, Option(min=0, help="Seeds every random choice.")] = 0,
    scheduler: Scheduler = None,
) -> None:
    """Train and calibrate a system, and save it as a model."""
    from samevoice.cluster import connected
    from samevoice.corpus.languages import language_code
    from samevoice.corpus.manifests import read_manifest
    from samevoice.models.store import check_vacant, save_model
    from samevoice.models.training import train_model
    from samevoice.systems.base import Options

    check_vacant(output)
    options = Options(features, components, tuple(map(language_code, language or ())), seed)
    with connected(scheduler):
        save_model(train_model(system, read_manifest(manifest), options), output)
    print_line(f"Saved the {system} model in {output}")
