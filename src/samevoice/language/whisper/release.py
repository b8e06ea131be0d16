"""The makers' file that `samevoice models pull languages` installs."""

from pathlib import Path

from samevoice.encoders.pretrained import Download
from samevoice.files import models_folder

NAME = "languages"
DESCRIPTION = "whisper-tiny, which names the language beside any model; a 151 MB download"
_REVISION = "169d4a4341b33bc18d8881c4b69c2e104e1cc0af"


class _WhisperDownload(Download):
    @property
    def path(self) -> Path:
        """The hub gives every model's weights the same name."""
        return models_folder() / "whisper-tiny.safetensors"


DOWNLOAD = _WhisperDownload(
    f"https://huggingface.co/openai/whisper-tiny/resolve/{_REVISION}/model.safetensors",
    151_061_672,
    "7ebd0e69e78190ffe1438491fa05cc1f5c1aa3a4c4db3bc1723adbb551ea2395",
)


def installed() -> bool:
    return DOWNLOAD.path.is_file()
