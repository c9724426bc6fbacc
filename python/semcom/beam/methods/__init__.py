"""This package's own beam methods. Each is a `semcom.beam.method.Method`, registered in pyproject.toml."""
