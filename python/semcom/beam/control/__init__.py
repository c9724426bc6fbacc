"""Choosing a beam slot by slot, from predictions and probes."""
