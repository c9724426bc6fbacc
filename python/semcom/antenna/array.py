"""Forwards to `semcom.beam.array`."""

from semcom.beam.array import LinearArray

__all__ = ["LinearArray"]
