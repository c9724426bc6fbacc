"""The shipped picture codec: its networks, and how they are trained."""
