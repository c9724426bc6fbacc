"""Forwards to `semcom.beam.weights`."""

from semcom.beam.weights import choose_codebook, element_weights

__all__ = ["choose_codebook", "element_weights"]
