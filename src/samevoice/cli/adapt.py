from pathlib import Path
from typing import Annotated

from typer import Exit, Option

import samevoice
from samevoice.cli.models import choose_model
from samevoice.cli.options import Device, Json, ModelOption, Scheduler
from samevoice.cli.terminal import notice, print_json, print_line, print_table, report_error


def adapt(
    manifest: Annotated[Path, Option(metavar="LIST", help="Your recordings, with or without speakers.")],
    output: Annotated[Path, Option(metavar="FOLDER", help="A new folder for the adapted model.")],
    model: ModelOption = None,
    device: Device = "cpu",
    scheduler: Scheduler = None,
    json: Json = False,
) -> None:
    """Fit a model to your own recordings, and save it unless it is worse."""
    from samevoice.models.store import check_vacant

    check_vacant(output)
    with samevoice.connected(scheduler):
        result = samevoice.adapt(manifest, samevoice.load_model(choose_model(model), device=device))
    figures = {"before": result.before, "after": result.after}
    if json:
        counts = {"speakers": result.speakers, "inferred": result.inferred, "saved": bool(result.model)}
        print_json(counts | {name: row._asdict() for name, row in figures.items()})
    else:
        rows = [
            [name, *("-" if one is None else f"{one:.3f}" for one in row)] for name, row in figures.items()
        ]
        print_table(
            ["", "EER %", "hard EER %", "Cllr"], rows, f"Cross-validated on {result.speakers} speakers"
        )
    if result.inferred:
        notice("The speakers were inferred by clustering, so these figures are optimistic.")
    if result.model is None:
        report_error("adapting made the model worse on these recordings, so nothing was saved")
        raise Exit(1)
    samevoice.save_model(result.model, output)
    if not json:
        print_line(f"Saved the adapted model in {output}")
