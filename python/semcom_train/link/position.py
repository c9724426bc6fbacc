"""Making a position model, by a search over its frequencies or its rival's bits. Needs no torch."""

import math
import shlex
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from semcom.array_types import FloatArray
from semcom.errors import require
from semcom.io import cards
from semcom.io.files import atomic
from semcom.link.budget import LinkBudget
from semcom.link.channel.fading import noise
from semcom.link.codecs.position import maps
from semcom.link.codecs.position.codec import Area, check_area, open_map
from semcom.modem.waveform import named, require_numbered

SCHEMES = {
    "position": "x and y in one slot of the stream, with nothing rounded",
    "position-qam": "The position's plain rival: a quantiser, pilots and Gray QAM",
}
SYMBOLS, STEPS = 8, 1500
DESIGN_CEILING_DB = 22.0  # stands for the radios' distortion, and for errors of timing and carrier
SPREADS = (12, 20, 30, 45, 65)  # RMS frequencies that are tried, in radians over half of a square area
TRIALS = 5000
MAX_BITS = 12  # of each coordinate, for the rival
BLUNDER_SHARE = 1 / 8  # of the area's side: what any larger error costs


def train(
    scheme: str,
    out: Path,
    budget: LinkBudget,
    area_m: Area,
    symbols: int,
    steps: int,
    seed: int,
    overwrite: bool,
    waveform: str = "stream",
    min_snr_db: float | None = None,
    dft_spread: bool = False,
) -> dict[str, Any]:
    """Keeps the design with the least mean error on places all over the area. Returns the card."""
    cards.check_destination(out, overwrite)
    require(4 <= symbols <= 64, "a position has 4 to 64 symbols")
    carrier = named(waveform, min_snr_db=min_snr_db, dft_spread=dft_spread)
    require_numbered(carrier)
    low, high = np.reshape(check_area(area_m), (2, 2))
    half, rng = (high - low) / 2, np.random.default_rng(seed)
    places = rng.uniform(-1, 1, (TRIALS, 2))
    link_db = budget.draw_snr_db(np.hypot(*(low + (places + 1) * half).T), rng)
    variances = 10 ** (-link_db / 10) + max(budget.distortion, 10 ** (-DESIGN_CEILING_DB / 10))
    noises = (
        noise(rng, TRIALS * symbols, 1.0).reshape(TRIALS, -1) * np.sqrt(variances, dtype=np.float32)[:, None]
    )
    scales = half / math.sqrt(half.prod())
    designs: list[dict[str, Any]]
    if scheme == "position":
        energy = symbols / float(np.quantile(variances, 0.99))
        spreads = [np.clip(spread * scales, 0.5, 250) for spread in SPREADS]
        designs = [
            {"frequencies": _frequencies(each, symbols, energy, steps, rng)} for each in _shown(spreads)
        ]
    else:
        designs = _qam_designs(symbols)

    def cost(design: dict[str, Any]) -> float:
        mapping = open_map(design)
        rows = zip(mapping.encode(places) + noises, variances.tolist(), strict=True)
        read = np.array([maps.read(mapping, *row, 1)[0, :2] for row in rows])
        return float(np.minimum(np.hypot(*((read - places) * half).T), BLUNDER_SHARE * half.sum()).mean())

    configuration = {"budget": asdict(budget), "area_m": list(area_m), "map": min(_shown(designs), key=cost)}
    options = {
        "scheme": scheme,
        "area": " ".join(f"{each:g}" for each in area_m),
        "symbols": symbols,
        "steps": steps,
        "waveform": None if waveform == "stream" else waveform,
        "min-snr": min_snr_db,
        "reference-snr": budget.reference_snr_db,
        "exponent": budget.exponent,
        "shadowing": budget.shadowing_db,
        "snr-ceiling": budget.snr_ceiling_db,
        "seed": seed,
        "out": shlex.quote(out.resolve().name),
    }
    command = "gr-semcom link train " + " ".join(
        f"--{key} {value}" for key, value in options.items() if value is not None
    )
    if dft_spread:
        command += " --dft-spread"
    with atomic(out) as folder:
        folder.mkdir()
        notes = {
            "description": SCHEMES[scheme],
            "command": command,
            "seed": seed,
            "training": {"scheme": scheme},
        }
        cards.write(
            folder,
            "link",
            codec="position",
            waveform=waveform,
            **carrier.settings,
            configuration=configuration,
            **notes,
        )
    return cards.read(out)


def _qam_designs(symbols: int) -> list[dict[str, Any]]:
    """One or two pilots with each count of bits that fits. A long slot has more pilots."""
    designs = []
    for pilots in (1, 2):
        data = symbols - pilots
        for bits in range(data, min(2 * data, MAX_BITS) + 1):
            designs.append({"symbols": symbols, "pilots": pilots, "bits": bits})
    return designs or [{"symbols": symbols, "pilots": symbols - MAX_BITS, "bits": MAX_BITS}]


def _shown(items: list[Any]) -> Any:
    return tqdm(items, leave=False, disable=None)


def _frequencies(
    spreads: FloatArray, symbols: int, energy: float, steps: int, rng: np.random.Generator
) -> list:
    """Climbs down the union bound on taking one place for a distant other, which has no useful gradient."""
    shifts = [
        np.linspace(-2 * axis, 2, int((1 + axis) * 5 * spread) + 2) for axis, spread in enumerate(spreads)
    ]
    # The share of places that have another so far off. Shifts within the main lobe are no mistakes.
    overlap = np.outer(*(1 - np.abs(each) / 2 for each in shifts))
    squared_phases = [(each * spread) ** 2 for each, spread in zip(shifts, spreads, strict=True)]
    overlap[np.add.outer(*squared_phases) <= 2] = 0
    ramp = np.linalg.qr(np.vander(np.arange(symbols), 2))[0]

    def shaped(raw: FloatArray) -> FloatArray:
        """Equally precise in all directions, and unmoved by an error of the carrier."""
        left, _, right = np.linalg.svd(raw - ramp @ (ramp.T @ raw), full_matrices=False)
        return left @ right * math.sqrt(symbols) * spreads

    def bound(w: FloatArray) -> float:
        across, along = (
            np.exp(1j * np.outer(s, f)).astype(np.complex64) for s, f in zip(shifts, w.T, strict=True)
        )
        match = np.abs(across @ along.T) / symbols
        close = match > 0.75
        return float(overlap[close] @ np.exp(min(energy, 100) / 2 * (match[close] - 1)))

    best, least = np.zeros((symbols, 2)), math.inf
    for step in range(steps):
        jump = 1e6 if step < steps / 4 or not step else 10 ** rng.uniform(-1.5, 0.3)
        trial = shaped((best + jump * rng.standard_normal(best.shape)) / spreads)
        value = bound(trial)
        if value < least:
            best, least = trial, value
    return best.round(4).tolist()
