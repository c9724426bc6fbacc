"""Fitting a transmitter's `Hardware` to what was sent and received, for a simulated twin of a bench."""
