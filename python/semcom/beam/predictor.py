"""The one way in which every beam model is run, on a dataset or live: an instant in, a prediction out."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from semcom.array_types import FloatArray, IntArray
from semcom.beam import sensors
from semcom.beam.aiming import Aimer, usual
from semcom.beam.instant import MAX_AGE_S, MAX_BOXES, MAX_USERS, Instant, Masks
from semcom.beam.latency import can_be_moved
from semcom.beam.method import method_named
from semcom.beam.methods.track import position_alone
from semcom.beam.model import DEFAULT_MODEL, BeamConfig, BeamModel
from semcom.beam.probabilities import ProbabilityFit
from semcom.beam.stretches import Stretch, row_times_s
from semcom.errors import require
from semcom.positions.fixes import MAX_POSITION_M
from semcom.vision.resizing import resize_labels

KNOCKED = "camera {} has turned by {:.1f}° or more since training, which is corrected for: check its mount"
DELAYED = "the delay of camera {} has changed by {:+.2f} s since training, which is corrected for"
#: What an unsure prediction keeps of the network's probabilities: enough to leave the beams in their order.
UNSURE_SHARE = 1e-3


@dataclass(frozen=True, eq=False)
class Prediction:
    time_s: float
    users: tuple[Hashable, ...]
    probability: FloatArray  # (users, beams), that each is the best
    blockage: FloatArray | None  # (users, 1 + slots): column h is the probability h slots from now
    silent: tuple[str, ...]  # the cameras that it had to do without
    located: NDArray[np.bool_]  # (users,); where false, no position, box, power or feature was given
    calibration: ProbabilityFit
    knocked_deg: dict[str, float] = field(default_factory=dict)  # cameras found turned, and corrected for
    #: (users,); where true, the user is outside what the model was trained on, or nothing places it.
    unsure: NDArray[np.bool_] = field(kw_only=True)
    #: How long after `time_s` the prediction is sent, and how long after it the moment of `probability` is.
    age_s: float = field(default=0.0, kw_only=True)
    ahead_s: float = field(default=0.0, kw_only=True)
    #: (users, beams): `probability` at the moment of sending, if that is another and the model can tell it.
    now: FloatArray | None = field(default=None, kw_only=True)
    #: The cameras whose delay against the positions is found to have changed, and is corrected for.
    delayed_s: dict[str, float] = field(default_factory=dict, kw_only=True)
    #: The same from position alone, by a model of cameras that holds a location network.
    fallback: "Prediction | None" = field(default=None, kw_only=True)

    def top(self, count: int) -> IntArray:
        """The likeliest beams, best first, shape (users, count)."""
        return np.argsort(-self.probability, axis=1, kind="stable")[:, :count]

    @property
    def within(self) -> FloatArray | None:
        """(users, slots): column h is the probability of a blockage in any of the next h + 1 slots."""
        if self.blockage is None:
            return None
        return np.where(self.unsure[:, None], 0.5, self.calibration.within(self.blockage))

    def set_sizes(self, coverage: float) -> IntArray:
        """(users,): how many beams each of `sets` has."""
        sizes = self.calibration.set_sizes(self.probability, coverage)
        return np.where(self.unsure, math.ceil(coverage * self.probability.shape[1]), sizes)

    def sets(self, coverage: float) -> list[IntArray]:
        """For each user the fewest beams, best first, that hold the best beam with this probability."""
        sizes = self.set_sizes(coverage)
        return [beams[:size] for beams, size in zip(self.top(self.probability.shape[1]), sizes, strict=True)]


class Predictor:
    """Causal: it remembers earlier instants, at any spacing. When time runs backwards it starts afresh.

    Args:
        model: A shipped name, a model folder or a `BeamModel`.
        max_age_s: A camera whose frame is older than this counts as silent.

    >>> from semcom.beam.instant import Instant
    >>> from semcom.beam.predictor import Predictor
    >>> predictor = Predictor("street-location")
    >>> predictor.step(Instant(time_s=0.0, users=["car"], position_m=[[3.0, 10.5]])).top(3).shape
    (1, 3)
    """

    def __init__(self, model: str | Path | BeamModel = DEFAULT_MODEL, max_age_s: float = MAX_AGE_S) -> None:
        self.model = BeamModel.load(model)
        self.config = self.model.config
        method = self.model.method or method_named(self.config.method)
        self._method = method(self.model)
        self._aimer = Aimer(self._method, lambda: method(self.model))
        self._max_age_s, self._familiar = max_age_s, self.model.familiar()
        self.takes_stretches: bool = getattr(self._method, "takes_stretches", False)
        self._time_s = -math.inf
        alone = position_alone(self.model)
        self._fallback = Predictor(alone) if alone else None

    def reset(self) -> None:
        """Forgets the earlier instants."""
        self._method.reset()
        self._aimer.reset()
        if self._fallback:
            self._fallback.reset()
        self._time_s = -math.inf

    def warm_up(self) -> None:
        """Loads and compiles all that a step needs, so that the first real one is as quick as the rest."""
        if self.model.method:  # a user's function is given no instant that is made up
            return
        width, height = self.config.mask_size or (1, 1)
        masks = [np.ones((len(self.config.classes), height, width), bool)] * len(self.config.cameras)
        for time_s in (0.0, 0.1):
            self.step(Instant(time_s, [0], np.ones((1, 3)), masks))
        self.reset()

    def step(
        self,
        instant: Instant,
        elsewhere: bool = False,
        ahead_s: float | FloatArray | None = None,
        age_s: float = 0.0,
    ) -> Prediction:
        """Predicts for the instant's users, of whom there may be up to 1,024.

        Args:
            instant: What is known now. The model ignores what it does not use.
            elsewhere: Whether the instant is of another site than the model's, which makes every user unsure.
            ahead_s: How long after the instant the beams will be in force, for all users or for each. By
                default, `age_s` and the model's latency. A model that reads more than positions, boxes and
                the scene aims as far as it was trained to, whatever is asked.
            age_s: How long after the instant the prediction will be sent, and so its beams be probed.

        Returns:
            A prediction. `probability` is (users, beams), and `top(k)` (users, k), best first. `sets(0.9)`
            has each user's fewest beams that hold the best 90% of the time. `blockage` is (users, 1 + slots),
            with column h for h slots from now. `silent` names the cameras that it did without. `unsure` marks
            the users outside what the model was trained on: their beams are all as likely, and a blockage
            has a probability of 0.5.
        """
        whole = completed(instant, self.config, self._max_age_s)
        if whole.time_s < self._time_s:
            self.reset()
        self._time_s = row_times_s(whole).max(initial=whole.time_s)
        beams, blockage = self._method.step(whole)
        users, slots = len(whole.users), self.config.slots
        require(
            beams.shape == (users, self.config.beams)
            and (slots is None or (blockage is not None and blockage.shape == (users, slots + 1))),
            f"the method {self.config.method!r} does not give the beams and slots of the card of "
            f"{self.model.name}: train it again",
        )
        silent: tuple[str, ...] = ()
        if "masks" in self.config.inputs:
            cameras = zip(self.config.cameras, whole.masks, strict=True)
            silent = tuple(camera.name for camera, masks in cameras if masks is None)
        calibration = self.model.calibrations[min(len(silent), len(self.model.calibrations) - 1)]
        turns = zip(self.config.cameras, getattr(self._method, "knocked_deg", ()), strict=False)
        delays = zip(self.config.cameras, getattr(self._method, "delayed_s", ()), strict=False)
        assert whole.position_m is not None
        box, located = getattr(self._method, "box", whole.box), _located(whole)
        unsure = self._familiar.outside(whole.position_m, box, whole.powers, whole.features) | elsewhere
        unsure |= ~located & _needs_locating(whole, self.config)
        unsure |= sensors.too_sparse(whole.powers, self.config)
        now, beams, aimed_s = self._aimed(whole, beams, age_s, ahead_s)

        def probability(logits: FloatArray) -> FloatArray:
            shares = calibration.beams(logits)
            shares[unsure] = UNSURE_SHARE * shares[unsure] + (1 - UNSURE_SHARE) / self.config.beams
            return shares

        blocked = None
        if blockage is not None and slots is not None:
            blocked = np.where(unsure[:, None], 0.5, calibration.blockage(blockage))
        return Prediction(
            whole.time_s,
            tuple(whole.users),
            probability(beams),
            blocked,
            silent,
            located,
            calibration,
            {camera.name: round(float(turn_deg), 2) for camera, turn_deg in turns if turn_deg},
            unsure=unsure,
            fallback=self._fallback.step(whole, elsewhere, ahead_s, age_s) if self._fallback else None,
            age_s=age_s,
            ahead_s=aimed_s,
            now=None if now is None else probability(now),
            delayed_s={camera.name: float(change_s) for camera, change_s in delays if change_s},
        )

    def _aimed(
        self, whole: Instant, logits: FloatArray, age_s: float, ahead_s: float | FloatArray | None
    ) -> tuple[FloatArray | None, FloatArray, float]:
        """The logits for the probes if they differ, those for the beam in force, and how far those aim."""
        config = self.config
        if not can_be_moved(config):
            return None, logits, config.ahead_s
        if ahead_s is None:
            ahead_s = age_s + config.latency_s
        now, later = self._aimer.step(whole, logits, (age_s - config.ahead_s, ahead_s - config.ahead_s))
        return None if now is later else now, later, usual(ahead_s)


def completed(instant: Instant, config: BeamConfig, max_age_s: float = MAX_AGE_S) -> Instant:
    """The instant as a method is given it: checked, in the model's shapes, and without what it does not use.

    Args:
        instant: As a source gave it.
        config: The model's.
        max_age_s: A camera whose frame is older than this counts as silent.
    """
    users = len(instant.users)
    require(math.isfinite(instant.time_s), "an instant needs a finite time")
    require(users <= MAX_USERS, f"an instant has at most {MAX_USERS} users, not {users}")
    distinct = isinstance(instant, Stretch) or len(set(instant.users)) == users
    require(distinct, "a user appears twice in one instant: give each its own name")
    cameras = len(config.cameras)
    taken_s = list(instant.mask_time_s[:cameras])
    taken_s += [instant.time_s] * (cameras - len(taken_s))
    return replace(
        instant,
        time_s=float(instant.time_s),
        position_m=_positions(instant, config),
        box=_boxes(instant, config),
        past_beam=_past_beams(instant, config),
        masks=_masks(instant, config, taken_s, max_age_s),
        mask_time_s=taken_s,
        powers=sensors.given_powers(instant, config),
        features=sensors.given_features(instant, config),
        detections=_detections(instant, config),
    )


def _positions(instant: Instant, config: BeamConfig) -> FloatArray:
    users = len(instant.users)
    position = np.full((users, 3), np.nan)
    if users and instant.position_m is not None and "position" in config.inputs:
        given = np.asarray(instant.position_m, np.float64)
        require(
            given.shape in ((users, 2), (users, 3)), f"give x, y or x, y, z for each of the {users} users"
        )
        position[:, : given.shape[1]] = np.where(np.abs(given) < MAX_POSITION_M, given, np.nan)
        position[np.isnan(position[:, :2]).any(1)] = np.nan
    return position


def _boxes(instant: Instant, config: BeamConfig) -> FloatArray:
    box = np.full((len(instant.users), len(config.cameras), 4), np.nan)
    if len(instant.users) and instant.box is not None and "box" in config.inputs:
        require(np.shape(instant.box) == box.shape, f"the boxes must have shape {box.shape}")
        box[:] = np.where(_are_boxes(np.asarray(instant.box))[..., None], np.clip(instant.box, 0, 1), np.nan)
    return box


def _past_beams(instant: Instant, config: BeamConfig) -> IntArray:
    users = len(instant.users)
    past_beam = np.full(users, -1)
    if instant.past_beam is not None and "past_beam" in config.inputs:
        require(np.shape(instant.past_beam) == (users,), f"give a past beam for each of the {users} users")
        past_beam[:] = np.where(np.asarray(instant.past_beam) < config.beams, instant.past_beam, -1)
    return past_beam


def _masks(
    instant: Instant, config: BeamConfig, taken_s: list[float], max_age_s: float
) -> list[Masks | None]:
    cameras = len(config.cameras)
    masks: list[Masks | None] = [None] * cameras
    if "masks" not in config.inputs or config.mask_size is None:
        return masks
    require(
        len(instant.masks) in (0, cameras), f"the model has {cameras} cameras: give masks or None for each"
    )
    for camera, sent in enumerate(instant.masks):
        if sent is not None and abs(instant.time_s - taken_s[camera]) <= max_age_s:
            require(
                np.ndim(sent) == 3 and len(sent) == len(config.classes) and np.size(sent),
                f"each camera must send one mask for each of: {', '.join(config.classes)}",
            )
            masks[camera] = resize_labels(np.asarray(sent, bool), config.mask_size)
    return masks


def _detections(instant: Instant, config: BeamConfig) -> list[FloatArray | None]:
    cameras = len(config.cameras)
    found: list[FloatArray | None] = [None] * cameras
    if "box" in config.inputs:
        require(
            len(instant.detections) in (0, cameras),
            f"the model has {cameras} cameras: give detections or None for each",
        )
        for camera, sent in enumerate(instant.detections):
            if sent is not None:
                require(not np.size(sent) or np.shape(sent)[1:] == (4,), "a detection is x0, y0, x1, y1")
                boxes = np.asarray(sent, np.float64).reshape(-1, 4)
                found[camera] = boxes = np.clip(boxes[_are_boxes(boxes)], 0, 1)
                require(len(boxes) <= MAX_BOXES, f"a camera gives at most {MAX_BOXES} boxes at one instant")
    return found


def _are_boxes(boxes: FloatArray) -> NDArray[np.bool_]:
    """Detectors write four times 0, or -1, where they found nothing."""
    return np.asarray(np.isfinite(boxes).all(-1) & (boxes > 0).any(-1))


def _needs_locating(whole: Instant, config: BeamConfig) -> bool:
    """Whether the model has nothing to go by for a user that is not located."""
    if {"powers", "past_beam"} & set(config.inputs) and not config.set_b:
        return False
    return "position" in config.inputs or all(masks is None for masks in whole.masks)


def _located(whole: Instant) -> NDArray[np.bool_]:
    assert whole.position_m is not None and whole.box is not None
    own = [whole.position_m[:, 0], whole.box[..., 0]]
    own += [each for each in (whole.powers, whole.features) if each is not None]
    detected = any(each is not None and len(each) for each in whole.detections)
    return np.asarray(np.isfinite(np.column_stack(own)).any(1) | detected)
