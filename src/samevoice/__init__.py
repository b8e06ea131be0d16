"""Recognise a speaker in a language other than the one they enrolled in."""

import os

import lazy_loader

# ONNX Runtime reads this as it loads. Left on, it stores a device identifier and reports to Microsoft.
# It is set here because every way in, a worker's included, imports this package first.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

# __init__.pyi lists the public API. Each name is imported on first use, so the command starts quickly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
# `from samevoice import *` must not need the server's extra.
__all__ = [name for name in __all__ if name not in ("Limits", "create_app")]
