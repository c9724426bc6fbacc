"""The SNR that a call asks for, in the ways in which published models say it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from semcom.array_types import FloatArray
from semcom.errors import InputError, require
from semcom.torch.symbols import power, to_symbols

SNR_NAMES = ("snr", "snr_db", "chan_param")  # in any letter case
NOISELESS_DB = 150.0  # stands for any higher SNR, and for a noise of zero
POWER_ROUNDING = 0.02  # of an `avg_pwr` that was worked out in half precision


@dataclass(frozen=True)
class Request:
    """One call's SNR, as `Air` counts it: against the mean power of what goes on the air.

    Args:
        best_snr_db: What the link is asked for. None leaves it as it is.
        skip_zeros: Whether symbols that are exactly zero stay off the air.
        item_snrs_db: (N,), if the items' SNRs differ.
        item_of_value: With those, the item to which each value that is sent belongs.
    """

    best_snr_db: float | None
    skip_zeros: bool
    item_snrs_db: FloatArray | None = None
    item_of_value: NDArray[np.int64] | None = None

    @classmethod
    def of(
        cls, x: Tensor, kept: Tensor | None, skip_zeros: bool, snr_db: Any, avg_pwr: Any, noise_std: Any
    ) -> "Request":
        """The last three are as `AirChannel.forward` takes them."""
        require(snr_db is None or noise_std is None, "the channel is given an SNR and `noise_std`: give one")
        if (snr_db is None and noise_std is None) or not x.numel():
            return cls(None, skip_zeros)
        if noise_std is not None:
            deviations = _numbers("noise_std", noise_std, x)
            require((deviations >= 0).all(), "`noise_std` is negative: give a standard deviation")
            noise_powers = deviations**2 * (2 if x.is_complex() else 1)
            snrs_db = _power_over_db(x, kept, skip_zeros, noise_powers)
        else:
            snrs_db = _numbers("the SNR", snr_db, x)
            powers = _stated_powers(x, avg_pwr)
            if powers is not None:
                snrs_db = snrs_db + _power_over_db(x, kept, skip_zeros, powers)

        snrs_db = np.minimum(snrs_db, NOISELESS_DB)
        best_db = float(snrs_db.max())
        if best_db == snrs_db.min():
            return cls(best_db, skip_zeros)
        require(np.isfinite(snrs_db).all(), "an item's SNR is minus infinity: leave that item out")
        items = np.repeat(np.arange(len(x)), x[0].numel())
        return cls(best_db, skip_zeros, snrs_db, items if kept is None else items[kept.cpu().numpy().ravel()])


def named_snr(snr_db: Any, others: tuple[Any, ...], named: dict[str, Any]) -> Any:
    """The SNR under whichever name it was given. Any other argument that has a value is refused."""
    require(
        all(each is None for each in others),
        f"the channel is given {3 + len(others)} arguments, and takes `x, snr_db, avg_pwr`: "
        "leave the rest out, in a subclass if need be",
    )
    for name, value in named.items():
        if value is None:
            continue
        require(
            name.lower() in SNR_NAMES,
            f"the channel is given `{name}`, which it cannot read: give the Es/N0 as `snr_db` or the noise "
            "as `noise_std`, and give fading and other settings to AirChannel itself",
        )
        require(snr_db is None, f"the channel is given an SNR twice, once as `{name}`: give one")
        snr_db = value
    return snr_db


def kept_values(x: Tensor, mask: Any, avg_pwr: Any) -> Tensor | None:
    """Boolean, in the shape of `x`: the values to send, or None for all."""
    if mask is None:
        return _implied_mask(x.detach(), avg_pwr)
    mask = torch.as_tensor(mask, device=x.device)
    try:
        return (mask != 0).expand(x.shape)
    except RuntimeError as error:
        shapes = f"the mask has shape {tuple(mask.shape)} and the input {tuple(x.shape)}"
        raise InputError(f"{shapes}: give a mask that broadcasts to the input") from error


def _implied_mask(x: Tensor, avg_pwr: Any) -> Tensor | None:
    """A model that gives the mean power of its values other than zeros has masked those zeros.

    On the air they would lower the call's mean power, and with it the SNR at which its bursts must be found.
    """
    powers = _stated_powers(x, avg_pwr)
    if powers is None or not x.numel():
        return None
    kept = x != 0
    energy = float(power(to_symbols(x.cpu()).to(torch.complex128)).sum())
    if_masked = float(powers @ kept.reshape(len(powers), -1).sum(1).cpu().numpy())
    if_whole = float(powers.mean()) * x.numel()
    masked = abs(energy - if_masked) < min(POWER_ROUNDING * energy, abs(energy - if_whole))
    return kept if masked and not kept.all() else None


def _stated_powers(x: Tensor, avg_pwr: Any) -> FloatArray | None:
    if avg_pwr is None or avg_pwr is False:
        return None
    powers = _numbers("avg_pwr", avg_pwr, x)
    require((powers >= 0).all(), "the third argument, `avg_pwr`, is negative: give a mean power")
    return powers


def one_snr_db(value: Any) -> float:
    return min(float(_numbers("`snr_db`", value, torch.empty(()))[0]), NOISELESS_DB)


def _numbers(name: str, value: Any, x: Tensor) -> FloatArray:
    """(1,), or (N,) for the N items of `x`."""
    try:
        if isinstance(value, Tensor) and value.is_floating_point():
            value = value.detach().cpu().double()
        array = np.asarray(value.cpu() if isinstance(value, Tensor) else value)
    except (TypeError, ValueError, RuntimeError):
        array = np.asarray(None)
    require(array.dtype.kind in "fiu", f"{name} is {value!r:.40}: give a real number, or one for each item")
    for_each_item = x.ndim > 0 and array.size == len(x) and array.shape[:1] == (len(x),)
    require(
        array.size == 1 or for_each_item,
        f"{name} has shape {array.shape}: give one number, or in a call one for each item of the batch",
    )
    require(not np.isnan(array).any(), f"{name} is NaN: give a number")
    return array.astype(np.float64).reshape(-1)


def _power_over_db(x: Tensor, kept: Tensor | None, skip_zeros: bool, powers: FloatArray) -> FloatArray:
    """The mean of |x|² over the values that go on the air, over each of `powers`."""
    symbols = to_symbols((x if kept is None else x[kept]).detach().cpu()).to(torch.complex128)
    values = x.numel() if kept is None else int(kept.sum())
    if skip_zeros:
        values = min(values, int(symbols.count_nonzero()) * (1 if x.is_complex() else 2))
    energy = float(power(symbols).sum())
    if not 0 < energy < np.inf:  # nothing will be sent
        return np.zeros(1)
    with np.errstate(divide="ignore"):
        return 10 * np.log10(energy / values / powers)
