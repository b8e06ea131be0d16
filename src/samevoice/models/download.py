"""Installs the models that do not come in the wheel."""

from samevoice.encoders.campplus.checkpoint import checkpoint_path


def is_installed(name: str) -> bool:
    return name == "builtin" or (name == "campplus" and checkpoint_path().is_file())
