"""Forwards to `semcom.beam`, for the last imports of the old names."""
