"""Training of beam and blockage predictors."""
