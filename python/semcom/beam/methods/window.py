"""The method of a user's own network: any graph from a window of named inputs to scores."""

import math
from collections import deque
from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from semcom.array_types import FloatArray
from semcom.beam.boxes.users import UserBoxes
from semcom.beam.instant import Instant
from semcom.beam.methods.past_powers import FORGET_S, FORGET_SLOTS
from semcom.beam.methods.track_features import GRID, pooled
from semcom.beam.model import BeamConfig, BeamModel
from semcom.beam.sensors import filled_db, set_b_db
from semcom.beam.stretches import row_times_s
from semcom.errors import InputError, require

METHOD = "window"
INPUT, OUTPUT = "window", "logits"  # those of the beams, and then any of blockage
MAX_HISTORY = 256
MAX_STRIDE = 100  # by which instants may come faster than they did in training
LIMIT = 1e4  # standard deviations, so that one wild number cannot overflow a network


@dataclass(frozen=True)
class Layout:
    """What a window holds: the `settings` of the model's card.

    Args:
        inputs: Their names, in the order in which a row holds their numbers.
        history: The rows of a window.
        step_s: The usual time between rows in training.
        mean: Is taken from each number of a row. Empty to give the network the numbers as they are.
        spread: By which each is then divided.
    """

    inputs: tuple[str, ...]
    history: int
    step_s: float
    mean: tuple[float, ...] = ()
    spread: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        require(
            isinstance(self.history, int) and 1 <= self.history <= MAX_HISTORY,
            f"a history is 1 to {MAX_HISTORY} rows, not {self.history!r}",
        )
        require(0 < self.step_s < math.inf, "step_s must be above 0")

    @classmethod
    def of(cls, config: BeamConfig) -> "Layout":
        try:
            layout = cls(**config.settings)
            require(sorted(layout.inputs) == sorted(config.inputs), "they name other inputs than the model")
            width = sum(layout.widths(config).values())
            require(len(layout.mean) == len(layout.spread) in (0, width), "their scales are cut")
        except (TypeError, ValueError) as error:
            raise InputError(
                f"the settings of the model's window are damaged ({error}): make it again"
            ) from error
        return layout

    def widths(self, config: BeamConfig) -> dict[str, int]:
        """How many numbers of a row each input has."""
        cameras = len(config.cameras)
        every = {
            "position": 2,
            "box": 4 * cameras,
            "masks": cameras * len(config.classes) * math.prod(GRID),
            "past_beam": 1,
            "powers": len(config.set_b) or config.beams,
            "features": config.features,
        }
        return {name: every[name] for name in self.inputs}


class Windows:
    """Follows the users, and gives each its last rows.

    The oldest row is repeated while there are too few. Where instants come k times as fast as they did in
    training, every kth is taken, so that a window spans the same time.
    """

    def __init__(self, config: BeamConfig) -> None:
        self._config, self._layout = config, Layout.of(config)
        self._widths = self._layout.widths(config)
        self._mean, self._spread = np.array(self._layout.mean), np.array(self._layout.spread)
        self._forget_s = max(FORGET_S, FORGET_SLOTS * self._layout.step_s)
        self._users: dict[Hashable, _Past] = {}

    def step(self, instant: Instant) -> FloatArray:
        """Of a `completed` instant: (users, history, F), newest last, as the network takes them."""
        return self.prepared(self.raw(instant))

    def raw(self, instant: Instant) -> FloatArray:
        """The same in the inputs' own units, with NaN for what is missing."""
        self._users = {
            user: past for user, past in self._users.items() if instant.time_s - past.time_s <= self._forget_s
        }
        numbers = {name: self._numbers(name, instant) for name in self._widths}
        delays = "powers" in numbers and not self._config.set_b
        windows = np.empty((len(instant.users), self._layout.history, sum(self._widths.values())), np.float32)
        for row, (user, time_s) in enumerate(zip(instant.users, row_times_s(instant).tolist(), strict=True)):
            past = self._users.get(user)
            if past is None or time_s - past.time_s > self._forget_s:
                past = self._users[user] = _Past(self._layout, self._config.beams)
            own = {name: values[row] for name, values in numbers.items()}
            if delays:  # a whole sweep holds the answer, so a row has the one before
                own["powers"], past.sweep_db = past.sweep_db, own["powers"]
            windows[row] = past.add(time_s, np.concatenate(list(own.values())))
        return windows

    def prepared(self, raw: FloatArray) -> FloatArray:
        if len(self._mean):
            raw = np.clip((raw - self._mean) / self._spread, -LIMIT, LIMIT)
        return np.nan_to_num(raw).astype(np.float32)

    def _numbers(self, name: str, instant: Instant) -> FloatArray:
        """(users, the input's width)."""
        assert instant.position_m is not None and instant.box is not None and instant.past_beam is not None
        shape = len(instant.users), self._widths[name]
        if name == "position":
            return instant.position_m[:, :2]
        if name == "box":
            return instant.box.reshape(shape)
        if name == "masks":
            silent = np.full(shape[1] // len(instant.masks), np.nan)
            cells = [silent if each is None else pooled(each).ravel() for each in instant.masks]
            return np.broadcast_to(np.concatenate(cells), shape)
        if name == "past_beam":
            return np.where(instant.past_beam >= 0, instant.past_beam, np.nan)[:, None]
        if name == "powers" and self._config.set_b:
            return set_b_db(instant, self._config)
        if name == "powers" and instant.powers is not None:
            return filled_db(instant.powers)
        if name == "features" and instant.features is not None:
            return instant.features
        return np.full(shape, np.nan)


class _Past:
    """One user's rows, as far back as a window reaches."""

    def __init__(self, layout: Layout, beams: int) -> None:
        self._history, self._step_s = layout.history, layout.step_s
        self._rows: deque[tuple[float, FloatArray]] = deque(maxlen=MAX_STRIDE * layout.history)
        self.time_s, self.sweep_db = -math.inf, np.full(beams, np.nan)

    def add(self, time_s: float, row: FloatArray) -> list[FloatArray]:
        """Returns the window that ends with this row."""
        rows, self.time_s = self._rows, time_s
        rows.append((time_s, row))
        while len(rows) > self._history and time_s - rows[0][0] > 2 * self._history * self._step_s:
            rows.popleft()
        span_s = time_s - rows[0][0]
        stride = max(round(self._step_s * (len(rows) - 1) / span_s), 1) if span_s > 0 else 1
        return [rows[max(-1 - stride * back, -len(rows))][1] for back in reversed(range(self._history))]


class WindowMethod:
    takes_stretches = True

    def __init__(self, model: BeamModel) -> None:
        self._config, self._graph = model.config, model.graph()
        self._singly = self._graph.inputs[0].shape[:1] == [1]  # as a network that counts its rows is traced
        self.reset()

    def reset(self) -> None:
        self._windows, self._boxes = Windows(self._config), UserBoxes(self._config)

    def step(self, instant: Instant) -> tuple[FloatArray, FloatArray | None]:
        instant = self._boxes.step(instant)
        self.box = instant.box
        windows, beams, slots = self._windows.step(instant), self._config.beams, self._config.slots
        if not len(windows):
            return np.zeros((0, beams)), np.zeros((0, 1 + (slots or 0)))
        batches = windows[:, None] if self._singly else [windows]
        logits = np.concatenate([self._graph.run_rows({INPUT: each}, OUTPUT)[0] for each in batches])
        logits = np.nan_to_num(logits, posinf=1e30, neginf=-1e30)
        return logits[:, :beams], None if slots is None else logits[:, beams:]
