from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Exit, Option

import samevoice
from samevoice.cli import options
from samevoice.cli.models import choose_model
from samevoice.cli.terminal import notice, report_error
from samevoice.outputs import EMBEDDINGS, check_output
from samevoice.processes import forked


@options.reads_audio
def embed(
    output: Annotated[Path, Option(dir_okay=False, help="The .npz file to write.")],
    files: Annotated[list[str] | None, Argument(metavar="FILE...", help=options.FILES_HELP)] = None,
    manifest: Annotated[Path | None, Option(help="A list of recordings, in place of the files.")] = None,
    model: options.ModelOption = None,
    *,
    reading: options.Reading,
    scheduler: options.Scheduler = None,
    device: options.Device = "cpu",
    precision: options.Precision = "int8",
) -> None:
    """Write a vector for each recording: the arrays `paths` and `embeddings` of an .npz file."""
    if (manifest is None) != bool(files) or (manifest and (reading.start or reading.end is not None)):
        raise BadParameter("give either files, or --manifest LIST without --start and --end")
    if output.suffix.lower() != ".npz":
        raise BadParameter("must end in .npz", param_hint="--output")

    from samevoice.encoders.builtin import Builtin

    check_output(output, EMBEDDINGS)
    recordings, ids, speakers = reading.recordings(files or []), None, None
    if manifest is not None:
        from samevoice.corpus.manifests import read_entries

        entries = read_entries(manifest, need_speaker=False)
        recordings = [reading.listed(row.audio) for _, row in entries]
        ids = [name for name, _ in entries]
        speakers = (
            [str(row.speaker) for _, row in entries] if all(row.speaker for _, row in entries) else None
        )
    loaded = samevoice.load_model(choose_model(model), device=device, precision=precision)
    # Each process would hold its own copy of a large network, and gain little.
    small = isinstance(getattr(loaded.system, "encoder", None), Builtin) and scheduler is None
    with forked(len(recordings)) if small else samevoice.connected(scheduler):
        result = samevoice.embed(recordings, loaded, ids=ids, speakers=speakers)
    for error in result.errors:
        report_error(error)
    if len(result.vectors):
        result.save(output)
        notice(f"wrote {len(result.vectors)} of {len(recordings)} recordings to {output}")
    if result.errors:
        raise Exit(1)
