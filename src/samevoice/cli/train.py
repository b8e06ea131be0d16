from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

import samevoice
from samevoice.cli.options import Cache, Components, Features, Scheduler, working
from samevoice.cli.terminal import print_line
from samevoice.systems import SYSTEMS

Smoothing = Annotated[
    float | None,
    Option(help="For the paper's systems: the share of a speaker's variance added to each Gaussian's (0.2)."),
]
Reading = Annotated[
    Literal["written", "segment", "logs"] | None,
    Option(metavar="NAME", help="How the paper's systems sum likelihoods: written, segment or logs."),
]
Distances = Annotated[
    list[str] | None,
    Option(help="Weigh pr-norm's segments by only acoustic, linguistic, pause or unseen. Repeatable."),
]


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
    smoothing: Smoothing = None,
    reading: Reading = None,
    distance: Distances = None,
    scheduler: Scheduler = None,
    cache: Cache = True,
) -> None:
    """Train and calibrate a system, and save it as a model."""
    from samevoice.models import store

    store.check_vacant(output)
    with working(scheduler, cache):
        model = samevoice.train(
            system,
            manifest,
            features=features,
            components=components,
            languages=language or (),
            seed=seed,
            smoothing=smoothing,
            reading=reading,
            distances=distance or (),
        )
    store.save_model(model, output)
    print_line(f"Saved the {system} model in {output}")
