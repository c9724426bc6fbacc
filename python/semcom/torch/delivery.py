"""What came of one call, as tensors."""

from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from semcom.air import Reception
from semcom.array_types import FloatArray
from semcom.torch.request import Request


class Delivery:
    """A `Reception` on a device. `AirChannel` describes the attributes.

    A link has one SNR at a time. Where items ask for their own, it runs at the best of them, and the others
    get the rest of their noise here.
    """

    def __init__(
        self, reception: Reception, request: Request, device: torch.device, rng: np.random.Generator
    ) -> None:
        self.reception, self._request, self._device = reception, request, device
        self._payload = reception.payload
        self._added_variance: FloatArray | None = None
        self._added_noise = np.zeros(0, np.complex128)
        self._snr_db: FloatArray | float = reception.snr_db
        if request.item_snrs_db is not None and request.item_of_value is not None:
            self._add_noise(request.item_snrs_db, request.item_of_value, rng)

    @property
    def payload(self) -> Tensor:
        return self._tensor(self._payload)

    @cached_property
    def carried(self) -> Tensor:
        """Boolean (S,): the symbols that went on the air and arrived."""
        return self._tensor(self._on_air() & ~self.reception.erased)

    @cached_property
    def measured_snr_db(self) -> Tensor:
        return self._tensor(np.asarray(self._snr_db, np.float32))

    @cached_property
    def gain(self) -> Tensor:
        return self._tensor(self.reception.gain)

    @cached_property
    def erased(self) -> Tensor:
        return self._tensor(self.reception.erased)

    @cached_property
    def noise_variance(self) -> Tensor:
        variance = self.reception.noise_variance
        if self._added_variance is not None:
            variance = variance + self._added_variance.astype(variance.dtype)
        return self._tensor(variance)

    @cached_property
    def unequalised(self) -> Tensor:
        symbols = self.reception.unequalised
        if self._added_variance is not None:
            symbols = symbols + (self.reception.gain * self._added_noise).astype(symbols.dtype)
        return self._tensor(symbols)

    def _tensor(self, values: np.ndarray) -> Tensor:
        """A copy, which the model may change in place."""
        return torch.from_numpy(np.array(values)).to(self._device)

    def _on_air(self) -> NDArray[np.bool_]:
        sent = self.reception.sent
        return sent != 0 if self._request.skip_zeros else np.ones(len(sent), bool)

    def _add_noise(
        self, snrs_db: FloatArray, item_of_value: NDArray[np.int64], rng: np.random.Generator
    ) -> None:
        """Works on the symbols' real parts i0, q0, i1, ..., since two items may share a symbol."""
        reception, is_complex = self.reception, np.iscomplexobj(self._payload)
        items = np.repeat(item_of_value, 2) if is_complex else item_of_value
        count = len(items)

        def parts(per_symbol: np.ndarray) -> np.ndarray:
            return np.repeat(per_symbol, 2)[:count]

        sent = reception.sent.astype(np.complex128).view(np.float64)[:count]
        carried = parts(self._on_air() & ~reception.erased)
        if not (sent.any() and carried.any()):
            self._snr_db = np.full(len(snrs_db), np.nan)
            return
        part_power = np.mean(np.square(sent[parts(self._on_air())]))

        if reception.snr_by == "channel":  # its noise comes before the equaliser, and grows in a fade
            link_db, fades = snrs_db.max(), parts(np.square(np.abs(reception.gain)))
        else:
            link_db, fades = min(snrs_db.max(), reception.snr_db), np.ones(count)
        missing = np.maximum(10 ** (-snrs_db / 10) - 10 ** (-link_db / 10), 0)
        variance, noise = np.zeros((2, 2 * len(reception.sent)))
        np.divide(part_power * missing[items], fades, out=variance[:count], where=carried)
        noise[:count] = np.sqrt(variance[:count]) * rng.standard_normal(count)
        self._added_variance, self._added_noise = variance.reshape(-1, 2).sum(1), noise.view(np.complex128)

        added = self._added_noise if is_complex else noise[:count]
        self._payload = self._payload + added.reshape(self._payload.shape)
        received = self._payload.reshape(-1).view(np.float64)
        largest = float(np.finfo(reception.payload.dtype).max)
        np.clip(received, -largest, largest, out=received)  # in `_payload` too: no half may overflow
        errors = np.bincount(items[carried], np.square(received - sent)[carried], len(snrs_db))
        with np.errstate(divide="ignore", invalid="ignore"):
            self._snr_db = 10 * np.log10(
                part_power * np.bincount(items[carried], None, len(snrs_db)) / errors
            )
