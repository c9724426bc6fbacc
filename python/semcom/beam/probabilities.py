"""Makes a network's outputs into probabilities that hold on validation data."""

from dataclasses import dataclass

import numpy as np

from semcom.array_types import FloatArray, IntArray
from semcom.errors import require

LEVELS = np.linspace(0, 1, 201)


@dataclass(frozen=True)
class ProbabilityFit:
    """From a method's logits to probabilities. `fit` makes one, and the default takes them as they are.

    Args:
        temperature: The beams' logits are divided by it.
        best_probability: Quantiles of the best beam's probability, at even steps from 0 to 1. Where that
            beam was the likeliest, it counts as 1.
        blockage_scale: The factor on each blockage logit: now, and then each slot ahead.
        blockage_shift: What is then added to each.
        onset_scale: For each slot ahead, the factor from the logit of the likeliest slot until then to that
            of any being blocked.
        onset_shift: What is then added to each.
    """

    temperature: float = 1.0
    best_probability: tuple[float, ...] = ()
    blockage_scale: tuple[float, ...] = ()
    blockage_shift: tuple[float, ...] = ()
    onset_scale: tuple[float, ...] = ()
    onset_shift: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        for name in ("best_probability", "blockage_scale", "blockage_shift", "onset_scale", "onset_shift"):
            object.__setattr__(self, name, tuple(map(float, getattr(self, name))))
            require(np.isfinite(getattr(self, name)).all(), f"{name} must be finite")
        require(0 < self.temperature <= 1000, "the temperature must lie between 0 and 1,000")
        require(len(self.blockage_scale) == len(self.blockage_shift), "each blockage scale needs a shift")
        require(
            len(self.onset_scale) == len(self.onset_shift) in (0, len(self.blockage_scale) - 1),
            "each slot ahead needs an onset scale and shift",
        )

    def beams(self, logits: FloatArray) -> FloatArray:
        scaled = np.asarray(logits, np.float64) / self.temperature
        weights = np.exp(scaled - scaled.max(-1, keepdims=True))
        return np.asarray(weights / weights.sum(-1, keepdims=True))

    def blockage(self, logits: FloatArray) -> FloatArray:
        if self.blockage_scale:
            logits = logits * np.array(self.blockage_scale) + self.blockage_shift
        return _logistic(logits)

    def within(self, blockage: FloatArray) -> FloatArray:
        """From `blockage` to (users, slots), where column h is the chance of one in the next h + 1 slots.

        With no onsets fitted it is that of the likeliest of those slots, a lower bound.
        """
        likeliest = np.maximum.accumulate(blockage[:, 1:], 1)
        if not self.onset_scale:
            return likeliest
        onset = _logistic(_logit(likeliest) * np.array(self.onset_scale) + self.onset_shift)
        return np.maximum(likeliest, np.maximum.accumulate(onset, 1))

    def set_sizes(self, probability: FloatArray, coverage: float) -> IntArray:
        """How many of each row's likeliest beams to take for the share `coverage` of sets to hold the best.

        One threshold on the probability gives the smallest sets on average. With no validation data behind
        it, the probabilities are taken at their word.
        """
        require(0 < coverage < 1, f"a coverage lies between 0 and 1, as 0.9 does, not {coverage}")
        if not self.best_probability:
            mass = np.cumsum(-np.sort(-probability), -1)
            return np.asarray(1 + (mass[..., :-1] < coverage).sum(-1))
        threshold = np.interp(
            1 - coverage, np.linspace(0, 1, len(self.best_probability)), self.best_probability
        )
        return np.asarray(np.maximum(1, (probability >= threshold).sum(-1)))

    @classmethod
    def fit(
        cls,
        beam_logits: FloatArray,
        best: IntArray,
        blockage_logits: FloatArray | None = None,
        blocked: IntArray | None = None,
    ) -> "ProbabilityFit":
        """From samples that training never saw. Negative labels are left out.

        Args:
            beam_logits: (samples, beams).
            best: (samples,), the best beams.
            blockage_logits: (samples, 1 + slots).
            blocked: (samples, 1 + slots), 0 or 1.
        """
        temperature, quantiles = 1.0, np.zeros(0)
        known = best >= 0
        if known.any():
            logits, best = beam_logits[known].astype(np.float64), best[known]
            temperature = _temperature(logits, best)
            probability = cls(temperature).beams(logits)
            own = np.where(probability.argmax(1) == best, 1, probability[np.arange(len(best)), best])
            quantiles = np.quantile(own, LEVELS)
        lines = onsets = np.zeros((0, 2))
        if blockage_logits is not None and blocked is not None:
            lines = np.array(
                [_line(x[y >= 0], y[y >= 0]) for x, y in zip(blockage_logits.T, blocked.T, strict=True)]
            )
            onsets = _onsets((blockage_logits * lines[:, 0] + lines[:, 1])[:, 1:], blocked[:, 1:])
        return cls(round(temperature, 4), *map(_rounded, (quantiles, *lines.T, *onsets.T)))


def _logistic(logits: FloatArray) -> FloatArray:
    return np.asarray(0.5 + 0.5 * np.tanh(np.asarray(logits, np.float64) / 2))


def _logit(probability: FloatArray) -> FloatArray:
    return np.asarray(2 * np.arctanh(np.clip(2 * probability - 1, 1e-12 - 1, 1 - 1e-12)))


def _rounded(values: FloatArray) -> tuple[float, ...]:
    return tuple(float(f"{value:.4g}") for value in values)


def _temperature(logits: FloatArray, best: IntArray) -> float:
    from scipy.optimize import minimize_scalar
    from scipy.special import logsumexp

    own = logits[np.arange(len(best)), best]

    def cross_entropy(temperature: float) -> float:
        return float(np.mean(logsumexp(logits / temperature, 1) - own / temperature))

    return float(minimize_scalar(cross_entropy, bounds=(0.1, 10), method="bounded").x)


def _onsets(logits: FloatArray, blocked: IntArray) -> FloatArray:
    """Samples whose sequence ends while they are clear hand their weight to the other clear ones.

    That is Kaplan and Meier's estimate, by which the ends bias nothing.
    """
    lines, weight, came = [], np.ones(len(blocked)), np.zeros(len(blocked), int)
    for likeliest, state in zip(np.maximum.accumulate(logits, 1).T, blocked.T, strict=True):
        clear = came == 0
        kept = np.where(state[clear] >= 0, weight[clear], 0)
        weight[clear] = kept * weight[clear].sum() / max(kept.sum(), 1)
        came[state == 1] = 1
        lines.append(_line(likeliest, came, weight))
    return np.array(lines).reshape(-1, 2)


def _line(logits: FloatArray, blocked: IntArray, weight: FloatArray | float = 1.0) -> FloatArray:
    """Logistic regression, drawn towards the identity so that a few samples cannot run away with it."""
    from scipy.optimize import minimize

    signs = 1.0 - 2 * blocked

    def cross_entropy(line: FloatArray) -> tuple[float, FloatArray]:
        """With its gradient."""
        wrong = signs * (line[0] * logits + line[1])
        slopes, off = weight * signs * _logistic(wrong), line - (1, 0)
        loss = (weight * np.logaddexp(0, wrong)).sum() + off @ off
        return float(loss), np.asarray(2 * off + (slopes @ logits, slopes.sum()), np.float64)

    return np.asarray(minimize(cross_entropy, np.array([1.0, 0.0]), jac=True).x)
