"""Beams of a phased array: its response, its codebook, and the rate that each beam gives."""
