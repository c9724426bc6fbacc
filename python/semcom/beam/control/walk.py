"""The user's best beam from one slot to the next, on a codebook whose beams do not lie on a line.

It is a Markov chain over the beams, whose transitions T were learnt from the site's sweeps. A prediction
tells which way the user goes, so T is scaled by Sinkhorn's iteration [1] until it takes the last prediction r
to the new one, r':

    T'(s, s') = u(s) T(s, s') v(s'),      with rows that add up to 1, and r T' = r'

The posterior p then moves on to p T'. If the probes have shown nothing, p is r, and the prior is the
prediction itself. If they have shown the prediction to be off, the prior stays off it in the same way.

[1] Sinkhorn and Knopp, "Concerning nonnegative matrices and doubly stochastic matrices"
"""

import math
from functools import lru_cache

import numpy as np

from semcom.array_types import FloatArray
from semcom.beam.control.tuning import Tuning
from semcom.beam.patterns import BeamPatterns

ITERATIONS = 3  # so few that a leap of the prediction does not drag the posterior all the way
MAX_STEPS = 64
UNLISTED, ANYWHERE = 0.05, 0.01  # the least shares of a prediction's neighbours, and of all beams


class Walk:
    """In each slot: `predict`, then `correct`. Densities have the shape (beams,)."""

    def __init__(self, patterns: BeamPatterns, tuning: Tuning) -> None:
        self._patterns, self._tuning = patterns, tuning
        self._posterior: FloatArray | None = None
        self._predicted = np.full(patterns.beams, 1 / patterns.beams)  # r

    def predict(self, predicted: FloatArray | None, is_new: bool, elapsed_s: float) -> FloatArray:
        """Moves on by a slot, and returns the prior. The arguments are those of `Belief.begin_slot`."""
        predicted_pdf = self._pdf(predicted)
        prior = predicted_pdf
        if self._posterior is not None:
            prior = self._moved(elapsed_s, predicted_pdf if is_new and predicted is not None else None)
            prior += self._tuning.walk_jump_probability * (predicted_pdf - prior)
        self._predicted = predicted_pdf
        return prior

    def correct(self, posterior: FloatArray) -> None:
        """Takes the density after the slot's probes."""
        self._posterior = posterior

    def ahead(self, ahead_s: float, predicted: FloatArray | None) -> FloatArray:
        """The density so much later, given any prediction for then."""
        if predicted is None:
            return self._moved(ahead_s, None)
        predicted_pdf = self._pdf(predicted)
        moved = self._moved(ahead_s, predicted_pdf)
        return moved + self._tuning.walk_jump_probability * (predicted_pdf - moved)

    def _moved(self, time_s: float, predicted_pdf: FloatArray | None) -> FloatArray:
        assert self._posterior is not None
        transitions = _transitions(self._patterns, float(f"{time_s:.2g}"))
        scale = np.ones(len(transitions))  # v
        if predicted_pdf is not None:
            for _ in range(ITERATIONS):
                scale = predicted_pdf / ((self._predicted / (transitions @ scale)) @ transitions)
        return np.asarray((self._posterior / (transitions @ scale)) @ transitions * scale)

    def _pdf(self, predicted: FloatArray | None) -> FloatArray:
        """What a prediction leaves unlisted goes to the beams that overlap the listed ones."""
        beams = self._patterns.beams
        if predicted is None:
            return np.full(beams, 1 / beams)
        unlisted = max(1 - predicted.sum(), UNLISTED)
        beside = (predicted + 1e-9) @ _next_beams(self._patterns)
        pdf = predicted + unlisted * beside / beside.sum() + (ANYWHERE + unlisted**2) / beams
        return np.asarray(pdf / pdf.sum())


@lru_cache(4)
def _next_beams(patterns: BeamPatterns) -> FloatArray:
    """Where each beam's users go when they leave it."""
    assert patterns.moves_hz is not None
    return np.asarray(patterns.moves_hz / patterns.moves_hz.sum(1, keepdims=True))


@lru_cache(16)
def _transitions(patterns: BeamPatterns, time_s: float) -> FloatArray:
    """T over that time, from each beam (a row) to each, in steps so short that none is left twice."""
    assert patterns.moves_hz is not None
    leaving_hz = patterns.moves_hz.sum(1)
    steps = min(max(math.ceil(time_s * leaving_hz.max()), 1), MAX_STEPS)
    leaving = np.minimum(leaving_hz * time_s / steps, 1)
    step = np.diag(1 - leaving) + leaving[:, None] * _next_beams(patterns)
    return np.asarray(np.linalg.matrix_power(step, steps) + 1e-9)
