"""The table of pretrained models. The back end of each is in parameters/NAME."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from samevoice.files import models_folder

if TYPE_CHECKING:
    from samevoice.encoders.base import Encoder


class Download(NamedTuple):
    """Other people's weights, which are fetched from their makers on request."""

    url: str
    size: int
    sha256: str

    @property
    def path(self) -> Path:
        return models_folder() / self.url.rpartition("/")[2]


class Pretrained(NamedTuple):
    description: str
    opener: str  # of its encoder: a module of this package, and a function that takes the name
    download: Download | None = None  # None if the weights are in the wheel
    allowance: float = 0  # in log-likelihood ratio, before the one-voice check splits a recording

    @property
    def installed(self) -> bool:
        return self.download is None or self.download.path.is_file()


# The most accurate first.
PRETRAINED = {
    "campplus": Pretrained(
        "CAM++ neural encoder: the accurate one; a 28 MB download",
        "campplus.encoder:open_campplus",
        Download(
            "https://modelscope.cn/models/iic/speech_campplus_sv_zh_en_16k-common_advanced/resolve/v1.0.0/"
            "campplus_cn_en_common.pt",
            28_044_640,
            "92f29b94e6948786a26778c9e302525d185bb08c8b9f5252ed98776902840199",
        ),
    ),
    "builtin": Pretrained(
        "small neural encoder that comes with samevoice", "builtin:open_builtin", allowance=1
    ),
}
BEST = next(iter(PRETRAINED))
PLUGIN_PREFIX = "plugin:"  # so that a stored name never comes to mean a file or a folder


def best_installed() -> str:
    return next(name for name, row in PRETRAINED.items() if row.installed)


def open_encoder(reference: str | Path, *, device: str = "cpu", precision: str = "int8") -> "Encoder":
    """`reference` is a name in the table, a plug-in or an ONNX file. Not all have a choice of precision."""
    row = PRETRAINED.get(reference) if isinstance(reference, str) else None
    other = "plugin:open_plugin" if str(reference).startswith(PLUGIN_PREFIX) else "onnx_encoder:open_file"
    module, function = (row.opener if row else other).split(":")
    encoder: Encoder = getattr(import_module(f"{__package__}.{module}"), function)(str(reference))
    return encoder.running_on(device, precision)
