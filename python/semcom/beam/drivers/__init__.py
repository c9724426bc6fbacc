"""The ways to steer an array. Those for hardware follow the vendors' source, and are untested on hardware."""
