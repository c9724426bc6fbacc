"""What a network's `forward` asks for beside its input, and whether a codec can give it."""

import inspect
import math
import re
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from inspect import Parameter
from typing import Any

import torch
from torch import Tensor, nn

from semcom.errors import require

NOISE_VARIANCE, SNR_DB, SYMBOL_VARIANCE = "noise_variance", "snr_db", "symbol_variance"
MASK, LENGTHS, RATE = "mask", "lengths", "rate"

#: An argument's name, in small letters -> what it gets, where that is on offer.
_MEANINGS = {"snr": SNR_DB, "snrdb": SNR_DB, "length": LENGTHS}
_MEANINGS |= {name: name for name in (SNR_DB, SYMBOL_VARIANCE, MASK, LENGTHS, RATE)}
_WRAPPERS = (nn.DataParallel, nn.parallel.DistributedDataParallel)
_TRIED = (NOISE_VARIANCE, "noise_var", "snr", SNR_DB, "SNR", "ebn0", "ebno", "sigma", "sigma2", "noise_std")

# Each is looked for in a name whose words stand between underscores.
_SNR = re.compile(r"snr|sinr|_cnr|e[bs]_?n_?[0o]|_db_|signal_to_noise")
_VARIANCE = re.compile(r"_(n?var|variances?|n_?0|sigma_?(2|sq|squared?)|noise_?(var\w*|power|pwr))_")
_MAYBE_VARIANCE = re.compile(r"^_(noise|no|nv|v|s2|n|)_$")
_DEVIATION = re.compile(r"sigma|_std|_sd_|deviation|noise_(level|scale|amp)")
_CHANNEL = re.compile(r"_(csi|cqi|fading|gains?)_")
_NOT_PLAIN = re.compile(r"_(log|inv|inverse)_")
_OTHER = re.compile(
    r"_(h|hx|chan|channels?|gamma|rho|precision|rate|ratio|cr|cbr|mask|labels?|target|tgt|hidden|state|memory"
    r"|context|cond|condition|skips?|temperature|tau|shape|size|lengths?|index|idx|training)_"
)

Offers = Mapping[str, Tensor]


@dataclass
class Arguments:
    """What a network gets after its input: by place, as hooks and decorators expect, or else by name."""

    placed: list[str] = field(default_factory=list)
    named: dict[str, str] = field(default_factory=dict)

    def __contains__(self, meaning: str) -> bool:
        return meaning in self.placed or meaning in self.named.values()

    def __bool__(self) -> bool:
        return bool(self.placed or self.named)

    def values(self, offers: Offers) -> tuple[list[Tensor], dict[str, Tensor]]:
        return [offers[each] for each in self.placed], {key: offers[each] for key, each in self.named.items()}


def unwrapped(network: nn.Module) -> nn.Module:
    """The module inside `DataParallel` or `torch.compile`, which change only where and how fast it runs."""
    while type(network) in _WRAPPERS or type(network).__name__ == "OptimizedModule":
        network = next(network.children())
    return network


def arguments_of(role: str, network: nn.Module, example: Tensor, offers: Offers) -> Arguments:
    """Which of the `offers`, each an example, it takes. Any other that stands for the channel is refused."""
    trial = _Trial(network, example, offers)
    every = _parameters(network, trial)
    rest = {each.kind for each in every} & {Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD}
    listed = [each for each in every[1:] if each.kind not in rest]
    taken, left = trial.taken, []
    for argument in listed:
        meaning = _meaning(argument, offers, taken)
        if meaning is None:
            require(argument.default is not argument.empty, _refusal(role, argument.name))
            left.append(argument)
        elif left or argument.kind == argument.KEYWORD_ONLY:
            taken.named[argument.name] = meaning
        else:
            taken.placed.append(meaning)
    for argument in left:
        if not isinstance(argument.default, bool) and _is_about_the_channel(argument.name):
            require(trial.effect(argument.name) == "none", _refusal(role, argument.name))
    _find_hidden(role, trial, rest, {each.name for each in listed})
    return taken


class _Trial:
    """Calls a network with the arguments that it is known to take, and with one more."""

    def __init__(self, network: nn.Module, example: Tensor, offers: Offers) -> None:
        self.offers, self.taken = offers, Arguments()
        self._network, self._example = network, example

    @torch.no_grad()
    def outcome(self, *more: Any, **more_named: Any) -> Tensor | None:
        """None if it fails. Of several results, the first."""
        placed, named = self.taken.values(self.offers)
        with torch.random.fork_rng():
            try:
                result = self._network(self._example.clone(), *placed, *more, **named, **more_named)
            except Exception:  # the user's code
                return None
        result = result[0] if isinstance(result, tuple) and result else result
        return result if isinstance(result, Tensor) else None

    def effect(self, name: str | None) -> str:
        """Whether one more argument has `some` effect or `none`, or `fails`. With no name, by place."""
        plain = self.outcome()
        if plain is not None and not _same(self.outcome(), plain):
            return "none"  # it never gives the same twice, and is refused for that
        columns = [torch.full((len(self._example), 1), value) for value in (math.nan, 0.3, 30.0)]
        tried = (
            self.outcome(**{name: each}) if name else self.outcome(each) for each in [*columns, 0.3, 30.0]
        )
        outcomes = [each for each in tried if each is not None]
        if not outcomes:
            return "fails"
        return "none" if all(_same(plain, each) for each in outcomes) else "some"


def _parameters(network: nn.Module, trial: _Trial) -> list[Parameter]:
    """Of `forward`. A wrapper that passes `*args` on to its one module has those of that module."""
    if isinstance(network, torch.jit.ScriptModule):
        return [
            Parameter(
                each.name,
                Parameter.POSITIONAL_OR_KEYWORD,
                default=each.default_value if each.has_default_value() else Parameter.empty,
            )
            for each in network.forward.schema.arguments[1:]  # type: ignore[attr-defined]
        ]
    every, inner = list(inspect.signature(network.forward).parameters.values()), list(network.children())
    passes_on = len(inner) == 1 and Parameter.VAR_POSITIONAL in [each.kind for each in every[:2]]
    if passes_on and (trial.outcome() is None or trial.effect(None) == "some"):
        return _parameters(unwrapped(inner[0]), trial)
    return every


def _meaning(argument: Parameter, offers: Offers, taken: Arguments) -> str | None:
    meaning = _MEANINGS.get(argument.name.lower())
    if meaning is None and NOISE_VARIANCE in offers and NOISE_VARIANCE not in taken:
        return NOISE_VARIANCE if _gets_variance(argument) else None
    return meaning if meaning in offers and not isinstance(argument.default, bool) else None


def _words(name: str) -> str:
    return f"_{re.sub('(?<=[a-z])(?=[A-Z])', '_', name).lower().strip('_')}_"


def _gets_variance(argument: Parameter) -> bool:
    words = _words(argument.name)
    if _SNR.search(words) or _NOT_PLAIN.search(words):
        return False
    if argument.default is not argument.empty:
        return argument.name.startswith("noise_var")
    if _VARIANCE.search(words) or _MAYBE_VARIANCE.search(words):
        return True
    if _is_about_the_channel(argument.name) or _OTHER.search(words):
        return False
    warnings.warn(
        f"the decoder's `{argument.name}` is given the noise variance: if that is what it means, name it "
        f"`{NOISE_VARIANCE}`",
        stacklevel=2,
    )
    return True


def _is_about_the_channel(name: str) -> bool:
    words = _words(name)
    return words in ("_noise_", "_no_") or any(
        kind.search(words) for kind in (_SNR, _VARIANCE, _DEVIATION, _CHANNEL)
    )


def _refusal(role: str, name: str) -> str:
    meaning, inside = _MEANINGS.get(name.lower()), "or set that value inside the module"
    if meaning == RATE:
        return f"the {role} takes `{name}`: give `make_codec` the `rates` that its encoder is told, {inside}"
    if meaning in (MASK, LENGTHS) and role == "decoder":
        return f"the decoder takes `{name}`: have the encoder return `(symbols, {meaning})`, {inside}"
    known = f"`{SNR_DB}`" if role == "encoder" else f"`{SNR_DB}`, `{NOISE_VARIANCE}` or `{SYMBOL_VARIANCE}`"
    if meaning:
        return f"the {role} takes `{name}`, which it cannot be given here: set that value inside the module"
    return f"the {role} takes `{name}`, which it is not given: take {known} and compute it, {inside}"


def _find_hidden(role: str, trial: _Trial, rest: set[Any], listed: set[str]) -> None:
    """`*args` and `**kwargs`, as a wrapper has them, name nothing. So they are tried."""
    taken = trial.taken
    for name in _TRIED if Parameter.VAR_KEYWORD in rest else ():
        if name not in listed and trial.effect(name) == "some":
            meaning = NOISE_VARIANCE if name.startswith("noise_var") else _MEANINGS.get(name.lower(), "")
            require(meaning in trial.offers and meaning not in taken, _refusal(role, name))
            taken.named[name] = meaning
    if Parameter.VAR_POSITIONAL in rest and not taken:
        require(
            trial.effect(None) != "some",
            f"the {role} takes a second argument, whose name a wrapper hides in `*args`: give the module "
            "inside the wrapper, or name the arguments of `forward`",
        )


def _same(first: Tensor | None, second: Tensor) -> bool:
    return first is not None and torch.equal(first, second)
