"""Arrays and their beams: predicting beams and blockage, and steering by them. Knows nothing of GNU Radio."""
