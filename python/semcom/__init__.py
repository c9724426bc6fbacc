"""Semantic communication for GNU Radio: the part that runs. `semcom_train` makes the models."""

import ctypes
import os
import sys
from pathlib import Path

# PyPI's ONNX Runtime reports usage over the network unless this is set before its import.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

# PyPI's torch would load the system's libstdc++, which is too old for conda's GNU Radio and SciPy.
# The copy that is loaded first serves the whole process.
_CONDA_LIBSTDCXX = Path(sys.base_prefix, "lib", "libstdc++.so.6")
if Path(sys.base_prefix, "conda-meta").is_dir() and _CONDA_LIBSTDCXX.exists():
    ctypes.CDLL(str(_CONDA_LIBSTDCXX))
