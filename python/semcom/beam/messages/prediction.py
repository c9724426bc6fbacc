"""The prediction message: one user's likeliest beams and coming blockage, as JSON or as a serialised PMT."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
import orjson

from semcom.beam.codebook import MAX_BEAMS, Codebook
from semcom.errors import require
from semcom.io.messages import MAX_NAME, MAX_TIME_S, decode, is_name, is_number, is_user
from semcom.io.publisher import VERSION

if TYPE_CHECKING:
    from semcom.beam.model import BeamModel
    from semcom.beam.predictor import Prediction

TOP = 8  # the beams that a predictor lists, unless told otherwise
MAX_HORIZONS = 1001
ROUNDING = 0.02  # by which a sender's probabilities may add up to more than 1
MAX_AHEAD_S = 60.0
#: The key of each list that a fallback has too, by the key of the fallback's.
_FALLBACK = {
    f"fallback_{name}": name
    for name in ("beams", "probabilities", "now_beams", "now_probabilities", "blockage")
}
_BEAMS = ("beams", "now_beams", "fallback_beams", "fallback_now_beams")
_FRACTIONS = tuple(name for pair in _FALLBACK.items() for name in pair if name not in _BEAMS)


@dataclass(frozen=True)
class PredictionMessage:
    """Whatever one holds has been checked, but for whether its beams fit a given array."""

    beams: tuple[int, ...]  # best first, from 0
    probabilities: tuple[float, ...] = ()  # that each is the best
    time_s: float | None = None  # on the sender's clock
    user: int | str = 0
    blockage: tuple[float, ...] = ()  # item h is the probability h slots from now
    slot_s: float = 0.05
    cameras: bool = False  # whether any camera was used
    codebook_size: int | None = None
    codebook_id: str | None = None
    unsure: bool = False  # the user is outside what the model was trained on. Sent only where true
    station: str | None = None  # whose beams these are, where a controller serves several
    # These are sent only where there is a latency.
    age_s: float = 0.0  # how long after `time_s` it was sent
    ahead_s: float = 0.0  # how long after `time_s` the moment is that `beams` are for
    now_beams: tuple[int, ...] = ()  # as `beams`, for the moment of sending: those to probe
    now_probabilities: tuple[float, ...] = ()
    # Where cameras were used, these are the same from position alone, for when the cameras do worse.
    fallback_beams: tuple[int, ...] = ()
    fallback_probabilities: tuple[float, ...] = ()
    fallback_now_beams: tuple[int, ...] = ()
    fallback_now_probabilities: tuple[float, ...] = ()
    fallback_blockage: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        for name in (*_BEAMS, *_FRACTIONS):
            most = MAX_HORIZONS if name.endswith("blockage") else MAX_BEAMS
            values = getattr(self, name)
            values = values.tolist() if isinstance(values, np.ndarray) else values
            require(
                isinstance(values, list | tuple) and len(values) <= most,
                f"{name} must be a list of at most {most} numbers",
            )
            object.__setattr__(self, name, tuple(values))
        require(
            all(is_number(each, 0, 1) for name in _FRACTIONS for each in getattr(self, name)),
            "probabilities and blockage must lie between 0 and 1",
        )
        for name in _BEAMS:
            chances = name.replace("beams", "probabilities")
            if name == "beams" or getattr(self, name) or getattr(self, chances):
                self._check_list(name, chances)
        require(
            is_number(self.age_s, 0, MAX_AHEAD_S) and is_number(self.ahead_s, 0, MAX_AHEAD_S),
            f"age_s and ahead_s must lie between 0 and {MAX_AHEAD_S:g} s",
        )
        require(
            self.time_s is None or is_number(self.time_s, -MAX_TIME_S, MAX_TIME_S), "time_s is in seconds"
        )
        require(is_number(self.slot_s, 1e-6, 3600), "slot_s must be a time in seconds, above 0")
        require(is_user(self.user), f"user must be a whole number, or a name of 1 to {MAX_NAME} characters")
        require(isinstance(self.cameras, int) and self.cameras in (0, 1), "cameras must be true or false")
        object.__setattr__(self, "cameras", bool(self.cameras))
        require(isinstance(self.unsure, int) and self.unsure in (0, 1), "unsure must be true or false")
        object.__setattr__(self, "unsure", bool(self.unsure))
        size = self.codebook_size
        require(
            size is None or (type(size) is int and 1 <= size <= MAX_BEAMS),
            f"codebook_size must be a whole number from 1 to {MAX_BEAMS}",
        )
        require(self.codebook_id is None or is_name(self.codebook_id), "codebook_id must be a short text")
        require(self.station is None or is_name(self.station), f"station has 1 to {MAX_NAME} characters")

    def _check_list(self, name: str, chances: str) -> None:
        beams, probabilities = getattr(self, name), getattr(self, chances)
        require(
            beams and all(is_number(beam, 0, MAX_BEAMS - 1) and beam % 1 == 0 for beam in beams),
            f"{name} must list whole numbers from 0 to {MAX_BEAMS - 1}",
        )
        object.__setattr__(self, name, tuple(map(int, beams)))
        require(len(set(beams)) == len(beams), f"{name} must name each beam once")
        require(
            len(probabilities) in (0, len(beams)) and sum(probabilities) <= 1 + ROUNDING,
            f"{chances} must give one number for each beam, and add up to 1 at most",
        )

    @property
    def highest_beam(self) -> int:
        return max(self.beams + self.now_beams + self.fallback_beams + self.fallback_now_beams)

    @property
    def soonest(self) -> tuple[tuple[int, ...], tuple[float, ...]]:
        """The beams and their probabilities for the moment of sending if it has them, and else the others."""
        if self.now_beams:
            return self.now_beams, self.now_probabilities
        return self.beams, self.probabilities

    def fallback(self) -> "PredictionMessage":
        """The prediction from position alone, or itself if it has none."""
        if not self.fallback_beams:
            return self
        lists = {name: getattr(self, key) for key, name in _FALLBACK.items()}
        return _like(self, lists | dict.fromkeys(_FALLBACK, ()) | {"cameras": False})

    def with_fallback(self, other: "PredictionMessage") -> "PredictionMessage":
        return _like(self, {key: getattr(other, name) for key, name in _FALLBACK.items()})

    @property
    def lead_s(self) -> float:
        """How long after its sending the moment of `beams` is. Negative if that had passed already."""
        return self.ahead_s - self.age_s

    def fields(self) -> dict[str, Any]:
        """For `to_pmt`."""
        return {
            key: np.array(value, np.float64) if key in _FRACTIONS else value
            for key, value in self.plain().items()
        }

    def encode(self) -> bytes:
        return orjson.dumps(self.plain(), default=float)

    def plain(self) -> dict[str, Any]:
        """Its keys, with numbers and lists as JSON has them."""
        items = {"version": VERSION, **vars(self)}
        items |= {key: list(items[key]) or None for key in _BEAMS}
        items |= {key: items[key] or None for key in ("unsure", "age_s", "ahead_s")}
        return {key: value for key, value in items.items() if value is not None and value != ()}


_KEYS = [each.name for each in fields(PredictionMessage)]


def parse(message: bytes | Mapping[str, Any]) -> PredictionMessage:
    """Raises InputError, and nothing else, for what is no prediction. Unknown keys are passed over."""
    items = decode(message) if isinstance(message, bytes) else message
    require(items.get("beams") is not None, "a prediction must have beams")
    return PredictionMessage(**{key: items[key] for key in _KEYS if items.get(key) is not None})


@lru_cache(4)
def codebook_id(codebook: Codebook) -> str:
    """The same for the same beams in the same order, whatever each one's common phase or stored precision."""
    chirps = np.exp(1j * np.outer(np.arange(1, codebook.elements + 1) ** 2, np.sqrt([2, 3, 5, 7])))
    sums = np.cos(np.arange(codebook.beams) ** 2) @ np.abs(codebook.weights @ chirps) / codebook.beams**0.5
    return hashlib.sha256(np.rint(sums * 200).astype("<i8").tobytes()).hexdigest()[:8]


def messages(
    prediction: "Prediction",
    model: "BeamModel",
    top: int = TOP,
    coverage: float | None = None,
    station: str | None = None,
) -> list[PredictionMessage]:
    """One for each user that the model could place: its `top` beams, or the set of this `coverage`."""
    config = model.config
    rows = np.flatnonzero(prediction.located | ("position" not in config.inputs))
    if not len(rows):
        return []
    ranked = prediction.top(top if coverage is None else config.beams)[rows]
    sizes = [top] * len(rows)
    if coverage is not None:
        sizes = prediction.set_sizes(coverage)[rows].tolist()
        ranked = ranked[:, : max(sizes)]
    chances = np.floor(prediction.probability[rows[:, None], ranked] * 1e5) / 1e5
    blockage = chances[:, :0] if prediction.blockage is None else prediction.blockage[rows].round(4)
    named = (prediction.users[row] for row in rows.tolist())
    users = [int(user) if isinstance(user, (int, np.integer)) else str(user) for user in named]
    doubted = prediction.unsure[rows].tolist()
    items: list[dict[str, Any]] = [
        {
            "beams": tuple(beams[:size]),
            "probabilities": tuple(own[:size]),
            "user": user,
            "blockage": () if unsure else tuple(ahead),
            "unsure": unsure,
        }
        for beams, own, user, ahead, size, unsure in zip(
            ranked.tolist(), chances.tolist(), users, blockage.tolist(), sizes, doubted, strict=True
        )
    ]
    checked = [chances, blockage]
    if prediction.now is not None:
        probed = np.argsort(-prediction.now[rows], axis=1, kind="stable")[:, : ranked.shape[1]]
        checked.append(np.floor(prediction.now[rows[:, None], probed] * 1e5) / 1e5)
        for item, beams, own, size in zip(items, probed.tolist(), checked[-1].tolist(), sizes, strict=True):
            item |= {"now_beams": tuple(beams[:size]), "now_probabilities": tuple(own[:size])}
    first = PredictionMessage(
        **items[0],
        age_s=round(prediction.age_s, 6),
        ahead_s=round(prediction.ahead_s, 6),
        time_s=float(prediction.time_s),
        slot_s=config.slot_s or PredictionMessage.slot_s,
        cameras="masks" in config.inputs and len(prediction.silent) < len(config.cameras),
        station=station,
        codebook_size=config.beams,
        codebook_id=None if model.codebook is None else codebook_id(model.codebook),
    )
    # Checking each number by itself would take ten times as long as predicting it.
    sound = all(((each >= 0) & (each <= 1)).all() for each in checked)
    sound = sound and chances.sum(1).max() <= 1 + ROUNDING and all(map(is_user, users))
    made = [_like(first, each) if sound else replace(first, **each) for each in items]
    if prediction.fallback is None or len(prediction.silent) == len(config.cameras):
        return made
    alone = {each.user: each for each in messages(prediction.fallback, model, top, coverage)}
    return [each.with_fallback(alone[each.user]) if each.user in alone else each for each in made]


def _like(message: PredictionMessage, checked: dict[str, Any]) -> PredictionMessage:
    other = object.__new__(PredictionMessage)
    vars(other).update(vars(message), **checked)
    return other
