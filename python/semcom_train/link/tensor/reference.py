"""What torch gives on many inputs: the results that a network's graph is held to."""

import random
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from semcom.errors import InputError, require
from semcom_train.link.tensor.arguments import NOISE_VARIANCE, SNR_DB, SYMBOL_VARIANCE
from semcom_train.link.tensor.branches import Alone, BranchError
from semcom_train.link.tensor.reads import Reads

TOLERANCE = 1e-3  # of the largest value
NEAR_SCALES, FAR_SCALES = (0.25, 4.0, -1.0), (0.0, 1e-4, 1e-2, 16.0, 100.0, 1e4, -100.0)
NEAR_SNRS_DB, FAR_SNRS_DB = (-10, 0, 10, 20, 40), (-60, -30, 60, 120)
JITTER, JITTERS = 1e-5, 16
USE_AIR = "send its symbols with `Air` or `AirChannel`, which need no export"
DRAWS = 200  # calls in which a network that draws random numbers must show no effect of them

Inputs = dict[str, Tensor]


class Reference:
    """Refuses a network that no graph can stand for: one whose result is not a function of one item.

    Args:
        role: What the network is called in a refusal.
        network: In `eval` mode.
        inputs: A few rows. They are also tried at other scales, noise levels and batch sizes.
        data: More batches, as the network will meet them.
        rows: The largest batch that the graph will get.
    """

    def __init__(
        self, role: str, network: nn.Module, inputs: Inputs, data: Iterable[Inputs] = (), rows: int = 64
    ) -> None:
        self._role, self._network, self._inputs = role, network, inputs
        self._trials: list[tuple[Inputs, Tensor]] = []
        with torch.random.fork_rng():
            self._steadiness = Steadiness(role, network, inputs)
            expected = self._steadiness.first
            self.expected = expected
            self._largest = float(expected.abs().max())
            self._steadiness.check()
            self.read_at = None if isinstance(network, Alone) else self._refuse_branches()
            reads = bool(self.read_at) or isinstance(network, Alone)
            count = len(expected)
            self._add(inputs, expected)
            if rows > count:
                many = _rows(inputs, torch.arange(rows) % count)
                self._add(many, self._run(many), every_row=False)
            for batch in data:
                self._add(batch, self._run(batch))
            # Far from the data the two libraries overflow differently. Only frozen Python is looked for.
            for scales, snrs_db, near in (
                (NEAR_SCALES, NEAR_SNRS_DB, True),
                (FAR_SCALES, FAR_SNRS_DB, False),
            ):
                for batch in _varied(inputs, scales, snrs_db):
                    result = self._attempt(batch)
                    if result is not None:
                        self._add(batch, result, for_graph=near or reads)
            self._steadiness.check()

    def is_met_by(self, graph: Callable[..., np.ndarray]) -> bool:
        """`graph` takes the inputs by name, as arrays."""
        with torch.random.fork_rng():
            for inputs, expected in self._trials:
                given = graph(**{name: rows.numpy() for name, rows in inputs.items()})
                if not self._matches(torch.from_numpy(given), expected, inputs):
                    return False
        return True

    def _run(self, inputs: Inputs) -> Tensor:
        return _run(self._network, inputs)

    def _attempt(self, inputs: Inputs) -> Tensor | None:
        """None for inputs that the network itself refuses."""
        try:
            return self._run(inputs)
        except (InputError, SystemExit):
            return None

    @torch.no_grad()
    def _refuse_branches(self) -> str | None:
        """Takes each `if` on the data the other way. One that only raises or prints does no harm.

        Returns the first place at which Python reads the data, if there is one.
        """

        def follow(reverse: str | None) -> tuple[Reads, Tensor]:
            inputs = [rows.clone() for rows in self._inputs.values()]
            with Reads(inputs, reverse) as reads:
                return reads, self._network(*inputs)

        reads, usual = follow(None)
        for place in reads.tests:
            try:
                other = follow(place)[1]
            except (InputError, SystemExit):
                continue
            if not _same(other, usual):
                raise BranchError(
                    f"the {self._role} has a Python `if` or loop on the data, at {place}, and a graph would "
                    "freeze one branch: use `torch.where` or `clamp`, on each item by itself"
                )
        return next(iter(reads.places), None)

    def _add(self, inputs: Inputs, expected: Tensor, every_row: bool = True, for_graph: bool = True) -> None:
        """Keeps the batch and parts of it, which must give what they give in the whole."""
        count = len(next(iter(inputs.values())))
        alone = range(count) if every_row and self.read_at else sorted({0, count - 1})
        trials = [(inputs, expected)]
        for part in [slice(2), *(slice(row, row + 1) for row in alone)]:
            some = _rows(inputs, part)
            try:
                result = self._run(some)
            except InputError as error:
                if inputs is self._inputs:
                    raise InputError(f"{error}, though not on {count} items: take any batch size") from error
                continue
            if not self._matches(expected[part], result, some):
                self._steadiness.check()
                raise InputError(self._batch_refusal(result, expected[part]))
            trials.append((some, result))
        if for_graph:
            self._trials += trials

    def _batch_refusal(self, alone: Tensor, in_batch: Tensor) -> str:
        remedy = "treat each item by itself"
        scaled = _same(alone * (in_batch.norm() / alone.norm()), in_batch)
        if self._role == "encoder" and scaled:
            remedy = (
                "it normalises its power over the batch. Divide by a fixed number instead, such as that "
                "norm's mean on your data. An untrained pair needs none, since the link sets the power"
            )
        shape = "" if alone.shape == in_batch.shape else f", in shape {tuple(alone.shape)},"
        read = f". Python reads the data at {self.read_at}" if self.read_at else ""
        return f"the {self._role} gives an item other values alone{shape} than in a batch: {remedy}{read}"

    def _matches(self, given: Tensor, expected: Tensor, inputs: Inputs) -> bool:
        """Rounding may tip a quantiser. So a row may differ by as much as torch does on a jittered input."""
        if given.shape != expected.shape:
            return False
        error, size = _peaks(given - expected), _peaks(expected)
        wrong = size.isfinite() & ~(error <= TOLERANCE * size.clamp_min(self._largest) + 1e-12)
        for _ in range(JITTERS):
            if not wrong.any():
                break
            moved = self._attempt({name: self._jittered(rows) for name, rows in inputs.items()})
            if moved is not None and moved.shape == expected.shape:
                wrong &= ~(error <= 2 * _peaks(moved - expected))
        return not wrong.any()

    def _jittered(self, rows: Tensor) -> Tensor:
        """A whole number only grows, so that it stays the same index. It stays if Python may compare it."""
        if not rows.is_floating_point():
            return rows
        change = JITTER * torch.randn_like(rows)
        return rows * (1 + torch.where(rows == rows.round(), 0.0 if self.read_at else change.abs(), change))


class Steadiness:
    """Whether a network still gives its `first` result, whatever it has been given since."""

    def __init__(self, role: str, network: nn.Module, inputs: Inputs) -> None:
        self._role, self._network, self._inputs = role, network, inputs
        self._attributes = _attributes(network)
        self.first = first = _run(network, inputs)
        count = len(next(iter(inputs.values())))
        require(
            first.shape[:1] == (count,),
            f"the {role} gives shape {tuple(first.shape)} for {count} items: give a value for each",
        )
        require(first.isfinite().all(), f"the {role}'s output is not finite: look for a division by zero")

    def check(self) -> None:
        before = _generators(self._network)
        same = self._repeats()
        draws = _generators(self._network) != before
        if same and draws:
            same = all(self._repeats() for _ in range(DRAWS))
        _run(self._network, {name: rows.roll(1, 0) for name, rows in self._inputs.items()})
        now = _attributes(self._network)
        if same and self._repeats():
            return
        start = f"the {self._role} gives another output each time"
        require(not draws, f"{start}: draw random numbers only if `self.training`")
        changed = [name for name in now if now[name] != self._attributes.get(name)]
        if changed:
            raise InputError(
                f"the {self._role} keeps state in `{changed[0]}` from one call to the next, and a graph "
                f"keeps none: make a whole sequence one item, or {USE_AIR}"
            )
        raise InputError(f"{start}: keep no state between calls, and draw no random numbers in `eval` mode")

    def _repeats(self) -> bool:
        return _same(_run(self._network, self._inputs), self.first)


@torch.no_grad()
def _run(network: nn.Module, inputs: Inputs) -> Tensor:
    return network(*(rows.clone() for rows in inputs.values())).clone()


def _rows(inputs: Inputs, part: Any) -> Inputs:
    return {name: rows[part] for name, rows in inputs.items()}


def _peaks(values: Tensor) -> Tensor:
    return values.reshape(len(values), -1).abs().amax(1)


def _same(given: Tensor, expected: Tensor) -> bool:
    same_shape = given.shape == expected.shape
    return same_shape and bool((given - expected).abs().max() <= 1e-5 * expected.abs().max())


def _varied(inputs: Inputs, scales: Iterable[float], snrs_db: Iterable[float]) -> Iterator[Inputs]:
    name, values = next(iter(inputs.items()))
    for scale in scales:
        yield {**inputs, name: values * scale}
        yield {**inputs, name: torch.cat([values[:-1], values[-1:] * scale])}
    for snr_db in snrs_db if inputs.keys() & {NOISE_VARIANCE, SNR_DB} else ():
        variance = 2 * values.square().mean() * 10 ** (-snr_db / 10)
        levels: dict[str, Any] = {NOISE_VARIANCE: variance, SYMBOL_VARIANCE: variance, SNR_DB: snr_db}
        changed = {
            key: level * torch.ones_like(inputs[key]) for key, level in levels.items() if key in inputs
        }
        if NOISE_VARIANCE in inputs:
            changed[name] = values + torch.randn_like(values) * (variance / 2).sqrt()
        yield inputs | changed


def _generators(network: nn.Module) -> list[Any]:
    """The states of the global random generators, and of any that the modules hold."""
    states = [torch.get_rng_state().tolist(), random.getstate(), _summary(np.random.get_state())]  # noqa: NPY002
    for value in (value for module in network.modules() for value in vars(module).values()):
        if isinstance(value, torch.Generator):
            states.append(value.get_state().tolist())
        elif isinstance(value, np.random.Generator):
            states.append(str(value.bit_generator.state))
    return states


def _attributes(network: nn.Module) -> dict[str, Any]:
    standard = vars(nn.Module())
    found: dict[str, Any] = {}
    for module in network.modules():
        own = {name: value for name, value in vars(module).items() if name not in standard}
        for name, value in (own | dict(module.named_buffers(recurse=False))).items():
            found[name] = [*found.get(name, []), _summary(value)]
    return found


def _summary(value: Any) -> Any:
    """Something that changes when `value` does."""
    if isinstance(value, Tensor) and value.layout == torch.strided and not nn.parameter.is_lazy(value):
        return repr((value.shape, value.sum().item(), value.flatten()[:16].tolist()))
    if isinstance(value, np.ndarray):
        return hash(value.tobytes())
    if isinstance(value, list | tuple | deque | dict):
        return [_summary(each) for each in (value.values() if isinstance(value, dict) else value)]
    return repr(value) if isinstance(value, int | float | str) else None
