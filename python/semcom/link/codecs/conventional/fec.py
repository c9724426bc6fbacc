"""The LDPC code of 5G NR (TS 38.212): its graphs from `py3gpp`, and belief propagation from `ldpc`."""

import math

import numpy as np

from semcom.array_types import FloatArray
from semcom.errors import InputError, require

try:
    from ldpc import BpDecoder
    from py3gpp.nrDLSCHInfo import getBGNInfo, getCBSInfo, getZarray

    # Its own nrLDPCEncode fails below 640 bits, and builds these matrices anew at every call.
    from py3gpp.nrLDPCEncode import _gen_submat, _lift_basegraph, _load_basegraph
except ImportError as error:
    raise InputError(
        f"the conventional rival needs {error.name}: pip install 'gr-semcom[rival]', or give --rival none"
    ) from error

ITERATIONS = 50
MAX_RATE = 0.92
_MOST_BITS = {1: 8448, 2: 3840}  # in a block, by base graph
_SURE = 30.0  # a log-likelihood ratio, below where the decoder's tanh comes to 1


class Block:
    """`bits` to `length` coded bits, by puncturing or repetition as in redundancy version 0."""

    def __init__(self, bits: int, length: int, graph: int) -> None:
        self.bits, self.length = bits, length
        lifting = int(getCBSInfo(bits, graph)["Zc"])
        base = _load_basegraph(next(i for i, sizes in enumerate(getZarray()) if lifting in sizes), graph)
        columns = base.shape[1] - base.shape[0]
        self._padded = columns * lifting
        self._matrices = _gen_submat(base, columns, lifting, graph)
        real = np.r_[:bits, self._padded : base.shape[1] * lifting]  # the rest are filler, known to be 0
        self._sent = np.resize(real[real >= 2 * lifting], length)
        checks = max(4 * lifting, self._sent.max() + 1 - self._padded)  # later ones have an unsent bit each
        self._used = real[: bits + checks]
        self._checks = _lift_basegraph(base, lifting)[:checks, self._used].astype(np.uint8)
        self._decoder = BpDecoder(
            self._checks,
            error_rate=0.1,
            max_iter=ITERATIONS,
            bp_method="product_sum",
            input_vector_type="syndrome",
        )

    def encode(self, bits: np.ndarray) -> np.ndarray:
        a, b_inverse, c1, c2 = self._matrices
        word = np.pad(bits, (0, self._padded - self.bits))
        core = b_inverse @ (a @ word) % 2
        return np.concatenate([word, core, (c1 @ word + c2 @ core) % 2])[self._sent].astype(np.uint8)

    def decode(self, ratios: FloatArray) -> np.ndarray | None:
        ratios = np.bincount(self._sent, ratios, self._used[-1] + 1)[self._used]
        wrong = 1 / (1 + np.exp(np.clip(np.abs(ratios), 1e-6, _SURE)))
        known = len(wrong) + wrong @ np.log2(wrong) + (1 - wrong) @ np.log2(1 - wrong)
        if known < 0.95 * self.bits - 8:  # far beyond capacity, where iterations only take time
            return None
        word = (ratios < 0).astype(np.uint8)
        syndrome = self._checks @ word % 2
        if syndrome.any():
            self._decoder.update_channel_probs(wrong)
            word ^= self._decoder.decode(syndrome).astype(np.uint8)
            if not self._decoder.converge:
                return None
        return word[: self.bits]


class Ldpc:
    """At most `bits` in `symbols` of `depth` bits each, as equal blocks. No bit goes to a CRC."""

    def __init__(self, bits: int, symbols: int, depth: int) -> None:
        rate = bits / (symbols * depth)
        require(0 < rate <= MAX_RATE, f"{bits} bits in {symbols} symbols make no code: send more in a burst")
        graph = getBGNInfo(bits, rate)["BGN"]
        self._count, self._depth = math.ceil(bits / _MOST_BITS[graph]), depth
        self._block = Block(bits // self._count, symbols // self._count * depth, graph)
        self.bits, self._symbols = self._block.bits * self._count, symbols

    def encode(self, bits: np.ndarray) -> np.ndarray:
        """To (symbols, depth). The data go to each symbol's first bits, and blocks take symbols in turn."""
        words = np.array([self._block.encode(part) for part in bits.reshape(self._count, -1)])
        labels = words.reshape(self._count, self._depth, -1).transpose(2, 0, 1).reshape(-1, self._depth)
        return np.pad(labels, ((0, self._symbols - len(labels)), (0, 0)))

    def decode(self, ratios: FloatArray) -> np.ndarray | None:
        """From log(P(0) / P(1)) in the shape that `encode` gives. None if a block fails its parity checks."""
        used = ratios[: self._symbols - self._symbols % self._count].reshape(-1, self._count, self._depth)
        parts = []
        for word in used.transpose(1, 2, 0):
            part = self._block.decode(word.ravel())
            if part is None:
                return None
            parts.append(part)
        return np.concatenate(parts)
