"""What a network's `forward` asks for beside its input, and whether a codec can give it."""

import inspect
import math
import re
import warnings
from inspect import Parameter
from typing import Any

import torch
from torch import Tensor, nn

from semcom.errors import InputError, require

NOISE_VARIANCE = "noise_variance"

_WRAPPERS = (nn.DataParallel, nn.parallel.DistributedDataParallel)
_TRIED = (NOISE_VARIANCE, "noise_var", "snr", "snr_db", "SNR", "ebn0", "ebno", "sigma", "sigma2", "noise_std")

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


def unwrapped(network: nn.Module) -> nn.Module:
    """The module inside `DataParallel` or `torch.compile`, which change only where and how fast it runs."""
    while type(network) in _WRAPPERS or type(network).__name__ == "OptimizedModule":
        network = next(network.children())
    return network


def noise_argument(role: str, network: nn.Module, example: Tensor) -> Parameter | None:
    """The argument that gets the noise variance. Any other that stands for the channel is refused."""
    every = list(inspect.signature(network.forward).parameters.values())
    rest = [each for each in every if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
    named = [each for each in every[1:] if each not in rest]
    noise = None
    for argument in named:
        needed = argument.default is argument.empty
        if role == "decoder" and noise is None and _gets_variance(argument):
            noise = argument
        elif needed:
            raise InputError(_refusal(role, argument.name))
    given = {} if noise is None else {noise.name: torch.full((len(example), 1), 0.1)}
    for argument in named:
        optional = argument is not noise and not isinstance(argument.default, bool)
        if optional and _is_about_the_channel(argument.name):
            unused = _effect(network, example, given, argument.name) == "none"
            require(unused, _refusal(role, argument.name))
    if noise is not None and noise is every[1] and noise.kind != noise.KEYWORD_ONLY:
        noise = noise.replace(kind=Parameter.POSITIONAL_ONLY)  # as hooks and decorators expect it
    return _hidden(role, network, example, given, rest) or noise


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
    if role == "encoder":
        return f"the encoder takes `{name}`, and is given only its items: set that value inside the module"
    return (
        f"the decoder takes `{name}`, and is given only the symbols and `{NOISE_VARIANCE}`, per complex "
        f"symbol: take `{NOISE_VARIANCE}` and compute `{name}` from it, or set that value inside the module"
    )


def _hidden(
    role: str, network: nn.Module, example: Tensor, given: dict[str, Tensor], rest: list[Parameter]
) -> Parameter | None:
    """`*args` and `**kwargs`, as a wrapper has them, name nothing. So they are tried."""
    kinds, noise = {each.kind for each in rest}, None
    if Parameter.VAR_KEYWORD in kinds:
        for name in _TRIED:
            if name not in given and _effect(network, example, given, name) == "some":
                require(
                    role == "decoder" and name.startswith("noise_var") and not given, _refusal(role, name)
                )
                noise = Parameter(name, Parameter.KEYWORD_ONLY)
                given = {name: torch.full((len(example), 1), 0.1)}
    if Parameter.VAR_POSITIONAL in kinds and not given:
        require(
            _effect(network, example, given, None) != "some",
            f"the {role} takes a second argument, whose name a wrapper hides in `*args`: give the module "
            "inside the wrapper, or name the arguments of `forward`",
        )
    return noise


@torch.no_grad()
def _effect(network: nn.Module, example: Tensor, given: dict[str, Tensor], name: str | None) -> str:
    """Whether one more argument has `some` effect or `none`, or `fails`. Without a name it goes second."""

    def outcome(*value: Any) -> Tensor | None:
        with torch.random.fork_rng():
            try:
                if name and value:
                    result = network(example.clone(), **given, **{name: value[0]})
                else:
                    result = network(example.clone(), *value, **given)
            except Exception:  # the user's code
                return None
        return result if isinstance(result, Tensor) else None

    plain = outcome()
    if plain is not None and not _same(outcome(), plain):
        return "none"  # it never gives the same twice, and is refused for that
    columns = [torch.full((len(example), 1), value, device=example.device) for value in (math.nan, 0.3, 30.0)]
    outcomes = [each for each in map(outcome, [*columns, 0.3, 30.0]) if each is not None]
    if not outcomes:
        return "fails"
    return "none" if all(_same(plain, each) for each in outcomes) else "some"


def _same(first: Tensor | None, second: Tensor) -> bool:
    return first is not None and torch.equal(first, second)
