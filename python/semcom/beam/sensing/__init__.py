"""From cameras and GPS receivers to the instants that a predictor is given."""
