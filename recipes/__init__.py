"""The commands that make every shipped parameter file. Run them as python -m recipes.NAME"""

import samevoice  # noqa: F401  It turns ONNX Runtime's telemetry off, so it has to come first.
