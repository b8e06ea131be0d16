"""The graph of the installed checkpoint."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from samevoice.cache import source_digest
from samevoice.encoders.graph_store import stored_graph
from samevoice.errors import ModelError
from samevoice.language.whisper import release


@dataclass(frozen=True)
class WhisperGraph:
    checkpoint: Path
    optimised: bool = True

    def read(self) -> bytes:
        return stored_graph(
            self.checkpoint, f"whisper-tiny-{source_digest(__name__)[:16]}.graph", self._build
        )

    def _build(self) -> bytes:
        from safetensors.numpy import load

        from samevoice.language.whisper import network

        with self.checkpoint.open("rb") as file:
            content = file.read(release.DOWNLOAD.size + 1)
        if hashlib.sha256(content).hexdigest() != release.DOWNLOAD.sha256:
            raise ModelError(
                f"{self.checkpoint}: damaged, or not whisper-tiny; run `samevoice models pull {release.NAME}`"
            )
        return network.build(load(content))


def installed_graph() -> WhisperGraph:
    path = release.DOWNLOAD.path.absolute()
    if not release.installed():
        raise ModelError(
            f"whisper-tiny is not installed in {path.parent}: run `samevoice models pull {release.NAME}`"
        )
    return WhisperGraph(path)
