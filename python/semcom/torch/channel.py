"""`Air` as the channel layer of a PyTorch model."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from semcom.air import Air, Reception
from semcom.errors import InputError, require
from semcom.torch import request
from semcom.torch.delivery import Delivery
from semcom.torch.gradient import FittedLink, straight_through
from semcom.torch.symbols import require_signal, to_array

GRADIENTS = ("identity", "fitted")


class AirChannel(nn.Module):
    """A channel layer that sends its input through a simulated or a real link. docs/torch.md is its manual.

    It opens on first use, and closes with its `with` block, at `close()` or when the process ends. It has no
    weights, and ignores those that a checkpoint holds for the layer that it replaces. A deep copy of a model
    shares its link. A pickle keeps its settings but for `record`, and opens radios only in a `with` block.

    Args:
        to: The transmitter, as for `semcom.air.Air`. Without one, the link is the channel block.
        source: The receiver. By default it is `to`.
        snr_db: The Es/N0 of each call that gives none, against the mean power of that call's input.
        gradient: "identity", or "fitted" for that of a polynomial that follows the link. No gradient passes
            through symbols that were erased or left off the air.
        **settings: Any other argument of `Air`, such as `freq`, `record`, `replay` or `backoff_db`.

    >>> import torch
    >>> from semcom.torch import AirChannel
    >>> with AirChannel(snr_db=10) as channel:
    ...     received = channel(torch.ones(16, 8, 16, 16))
    >>> received.shape, round(float(channel.measured_snr_db))
    (torch.Size([16, 8, 16, 16]), 10)
    """

    def __init__(
        self,
        to: str | None = None,
        source: str | None = None,
        *,
        snr_db: float | None = None,
        gradient: str = "identity",
        **settings: Any,
    ) -> None:
        super().__init__()
        require(gradient in GRADIENTS, f"the gradient is 'identity' or 'fitted', not {gradient!r}")
        self.snr_db = snr_db
        self._settings = {"to": to, "source": source, **settings}
        self._air: Air | None = Air(**self._settings)
        self._fitted = FittedLink() if gradient == "fitted" else None
        self._rng = np.random.default_rng([settings.get("seed", 0), 1])  # for items with SNRs of their own
        self._delivery: Delivery | None = None
        self.register_load_state_dict_pre_hook(_drop_old_weights)

    @torch.compiler.disable
    def forward(
        self,
        x: Tensor,
        snr_db: float | Tensor | None = None,
        avg_pwr: float | Tensor | None = None,
        *others: Any,
        mask: Tensor | None = None,
        noise_std: float | Tensor | None = None,
        **named: Any,
    ) -> Tensor:
        """What arrives of `x`, with its shape, type, device and scale. The part of a lost burst is zeros.

        Args:
            x: Real or complex, of any shape. Real values pair up as i, q in the order of `x.flatten()`.
            snr_db: For this call alone: one Es/N0, or one for each item `x[i]`. It may also be named `snr`
                or `chan_param`.
            avg_pwr: The mean of `|x|²` against which `snr_db` counts, in place of that of all values. If it
                is that of the values other than zeros, the zeros count as masked.
            mask: Broadcasts to `x`. Only the values where it is not zero are sent, and the rest give zeros.
            noise_std: In place of `snr_db`: the noise's standard deviation in each real value.
        """
        require_signal(x)
        require(
            not torch.jit.is_tracing(),
            "a trace would freeze one call's noise: export the encoder and the decoder by themselves",
        )
        snr_db = request.named_snr(snr_db, others, named)
        if snr_db is None and noise_std is None:
            snr_db = self.snr_db
        kept = request.kept_values(x, mask, avg_pwr)
        sent = x if kept is None else x[kept]
        skip_zeros = bool(self._settings.get("skip_zeros"))
        asked = request.Request.of(x, kept, skip_zeros, snr_db, avg_pwr, noise_std)

        reception = self.air.exchange(to_array(sent), asked.best_snr_db)
        delivery = Delivery(reception, asked, x.device, self._rng)
        self._delivery = delivery
        received = delivery.payload.to(x.dtype)
        if sent.requires_grad and torch.is_grad_enabled():
            if self._fitted is None:
                received = straight_through(sent, received, delivery.carried)
            else:
                received = self._fitted.attach(sent, received, delivery.carried, delivery.noise_variance)
        return received if kept is None else x.new_zeros(x.shape).masked_scatter(kept, received)

    def AWGN(self, x: Tensor, n_var: float | Tensor) -> Tensor:
        """As DeepSC calls its channel. In spite of its name, `n_var` is `noise_std`."""
        return self(x, noise_std=n_var)

    def Rayleigh(self, *_: Any, **__: Any) -> Tensor:
        """Refused, as is `Rician`, since fading is a setting of the link."""
        raise InputError(
            "fading is a setting of the link: call `AWGN`, and on the channel block give AirChannel "
            "`rician_k_db`, which is -40 for Rayleigh fading"
        )

    Rician = Rayleigh

    @property
    def snr_db(self) -> float | None:
        """What each call asks for, unless it says otherwise. `snr` and `chan_param` are its other names."""
        return self._snr_db

    @snr_db.setter
    def snr_db(self, value: float | Tensor | None) -> None:
        self._snr_db = None if value is None else request.one_snr_db(value)

    snr = chan_param = snr_db

    @property
    def last(self) -> Reception | None:
        """What the link reports of the latest call, in NumPy: `snr_by`, `reached`, `lost` and the rest."""
        return None if self._delivery is None else self._delivery.reception

    @property
    def measured_snr_db(self) -> Tensor:
        """The latest call's Es/N0, measured on the payload: (), or (N,) if its items' SNRs differ."""
        return self._latest().measured_snr_db

    @property
    def gain(self) -> Tensor:
        """Complex (S,): the receiver's estimate for each of the latest call's symbols. 0 where erased."""
        return self._latest().gain

    @property
    def noise_variance(self) -> Tensor:
        """(S,): the estimate for each complex symbol, at the input's scale. Infinite where erased."""
        return self._latest().noise_variance

    @property
    def unequalised(self) -> Tensor:
        """Complex (S,): the latest call's symbols before the equaliser. They have no gradient."""
        return self._latest().unequalised

    @property
    def erased(self) -> Tensor:
        """Boolean (S,): which of the latest call's symbols were in a lost burst."""
        return self._latest().erased

    @property
    def air(self) -> Air:
        """The link itself."""
        if self._air is None:
            require(
                not self._settings["to"] or self._settings.get("replay"),
                f"this channel was loaded from a pickle, and would transmit on {self._settings['to']}: "
                "use it in a `with` block, or replace it",
            )
            self._air = Air(**self._settings)
        return self._air

    def summary(self) -> dict[str, Any]:
        """Totals over all calls so far, as plain values that JSON takes."""
        return self.air.summary()

    def close(self) -> None:
        """Gives the radios back, and finishes the recording."""
        if self._air is not None:
            self._air.close()

    def __enter__(self) -> "AirChannel":
        if self._air is None:
            self._air = Air(**self._settings)
        self._air.open()
        return self

    def __exit__(self, *error: Any) -> None:
        self.air.__exit__(*error)

    def __deepcopy__(self, memo: dict[int, Any]) -> "AirChannel":
        return self

    def __getstate__(self) -> dict[str, Any]:
        settings = {**self._settings, "record": None}
        return {**super().__getstate__(), "_settings": settings, "_air": None, "_delivery": None}

    def extra_repr(self) -> str:
        shown = {**self._settings, "snr_db": self.snr_db, "gradient": "fitted" if self._fitted else None}
        return ", ".join(f"{name}={value!r}" for name, value in shown.items() if value is not None)

    def _latest(self) -> Delivery:
        if self._delivery is None:
            raise AttributeError("nothing has been sent yet")
        return self._delivery

    def __getattr__(self, name: str) -> Any:
        """torch would say that a property which has no value yet does not exist."""
        if isinstance(getattr(type(self), name, None), property):
            raise AttributeError(f"the channel has no `{name}` until it has been called")
        return super().__getattr__(name)


def _drop_old_weights(module: nn.Module, state: dict[str, Any], prefix: str, *_: Any) -> None:
    """Those of a subclass stay. `state` is torch's copy of the checkpoint."""
    own = module.state_dict(prefix=prefix)
    for key in [key for key in state if key.startswith(prefix) and key not in own]:
        del state[key]
