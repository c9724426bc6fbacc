"""Semantic communication for GNU Radio: the part that runs. `semcom_train` makes the models."""

import os

# PyPI's ONNX Runtime reports usage over the network unless this is set before its import.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
