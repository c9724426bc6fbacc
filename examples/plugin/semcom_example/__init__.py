"""An example plug-in for gr-semcom. Its pyproject.toml registers a codec, a waveform and a beam method."""
