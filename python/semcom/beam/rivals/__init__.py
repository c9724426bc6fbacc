"""The plain rivals of a predictor on a dataset."""
