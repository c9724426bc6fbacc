"""The mathematics of a table of points: its posterior, its prior, its tracking filter, and QAM."""
