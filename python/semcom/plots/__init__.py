"""Figures, drawn with matplotlib's Figure API: no pyplot, no window, no global state."""
