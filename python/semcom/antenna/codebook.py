"""Forwards to `semcom.beam.codebook`."""

from semcom.beam.codebook import MAX_BEAMS, Codebook

__all__ = ["MAX_BEAMS", "Codebook"]
