"""`samevoice group`."""

from typer import Exit

import samevoice
from samevoice.cli import options
from samevoice.cli.models import choose_model
from samevoice.cli.terminal import notice, print_line, reported


@options.reads_audio
def group(
    files: options.Files,
    json: options.Json = False,
    model: options.ModelOption = None,
    *,
    reading: options.Reading,
) -> None:
    """Sort recordings by speaker, in any mix of languages, with nobody enrolled."""
    recordings = reading.recordings(files)
    found = list(reported(samevoice.group(recordings, choose_model(model)), json))
    if not json:
        for one in sorted(found, key=lambda one: one.group):
            print_line(f"{one.group:<6} {one.path}")
        notice(
            f"speakers found: {len({one.group for one in found})}, in {len(found)} of {len(recordings)} files"
        )
    if len(found) < len(recordings):
        raise Exit(1)
