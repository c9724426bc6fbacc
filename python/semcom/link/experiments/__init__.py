"""Experiments on the link. `runner.py` holds what `link evaluate`, `compare` and `sweep` all run on."""
