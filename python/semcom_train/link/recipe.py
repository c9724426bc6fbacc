"""What to train: a scheme and its settings. Needs no torch."""

import math
import shlex
from dataclasses import dataclass, replace

from semcom.errors import require
from semcom.link.budget import SCENARIOS, LinkBudget
from semcom.link.channel.fading import STEADY, Fading
from semcom.link.model import LinkConfig
from semcom.modem.waveform import Payloads, Waveform, named, require_numbered

BASELINE_EB_N0_DB = 7.0
MAX_STEPS = 10_000_000


@dataclass(frozen=True)
class Scheme:
    summary: str
    steps: int
    design_ceiling_db: float = 40.0
    near_weight: float = 1.0
    decoder: str = "neural"
    snr_prior: bool = False
    estimator: str = "most-likely"
    waveform: str = "burst"


SCHEMES = {
    "baseline": Scheme("The paper's autoencoder, trained at one SNR", steps=3000),
    "spl": Scheme("The paper's autoencoder, trained with each distance at its own SNR", steps=4000),
    "weighted": Scheme("As spl, with the paper's RMSE term in the loss", steps=4000),
    "robust": Scheme(
        "For any real radio: bears an SNR ceiling, needs no calibration",
        steps=16000,
        design_ceiling_db=23.0,
        near_weight=3.0,
        decoder="map",
    ),
    "min-bler": Scheme(
        "Fewest wrong messages on a calibrated link",
        steps=20000,
        design_ceiling_db=33.0,
        decoder="map",
        snr_prior=True,
    ),
    "min-rmse": Scheme(
        "Smallest error in metres on a calibrated link",
        steps=18000,
        design_ceiling_db=35.0,
        decoder="map",
        snr_prior=True,
        estimator="mean",
    ),
    "qam": Scheme("Gray QAM, the classical rival: nothing is learned", steps=0, decoder="map"),
    "stream": Scheme(
        "Learned for the stream's slots, which have no pilots",
        steps=12000,
        design_ceiling_db=23.0,
        decoder="map",
        waveform="stream",
    ),
    "stream-qpsk": Scheme(
        "The stream's plain rival: pilots, QPSK and power control",
        steps=4000,
        design_ceiling_db=23.0,
        decoder="map",
        waveform="stream",
    ),
}
SLOT_SYMBOLS = 6  # unless the user says otherwise


@dataclass(frozen=True)
class Recipe:
    """`None` takes the scheme's own value. The scheme also sets how `config` decodes."""

    scheme: str
    config: LinkConfig
    seed: int = 0
    steps: int | None = None
    design_ceiling_db: float | None = None  # training meets no better SNR, whatever the budget promises
    near_weight: float | None = None  # of errors in the nearest 8% of the range
    fading: Fading = STEADY
    waveform: str | None = None  # that carries it, which changes nothing in the training
    peak_limit_db: float | None = None  # a symbol's greatest power, over the mean
    min_snr_db: float | None = None  # of the waveform, as is the next
    dft_spread: bool = False

    def __post_init__(self) -> None:
        require(self.scheme in SCHEMES, f"no scheme {self.scheme!r}: choose one of {', '.join(SCHEMES)}")
        require(
            self.config.symbols > 1 or SCHEMES[self.scheme].waveform == "burst",
            "a slot has 2 symbols or more",
        )
        require(0 <= self.seed < 1 << 63, "the seed must lie between 0 and 2^63")
        require(self.steps is None or 1 <= self.steps <= MAX_STEPS, f"train for 1 to {MAX_STEPS:,} steps")
        ceiling_db, weight = self.design_ceiling_db, self.near_weight
        require(
            ceiling_db is None or 0 <= ceiling_db <= 50, "the design ceiling must lie between 0 and 50 dB"
        )
        require(weight is None or 0 < weight <= 1000, "the near weight must lie above 0, and at most at 1000")
        if self.waveform or self.min_snr_db is not None or self.dft_spread:
            require_numbered(self.carrier())  # refuses what it cannot carry

    def carrier(self) -> Waveform:
        """The model's waveform."""
        name, code = self.waveform or SCHEMES[self.scheme].waveform, Payloads(0, self.config.symbols)
        return named(name, code, min_snr_db=self.min_snr_db, dft_spread=self.dft_spread)

    @property
    def settings(self) -> Scheme:
        given = {name: getattr(self, name) for name in ("steps", "design_ceiling_db", "near_weight")}
        scheme = SCHEMES[self.scheme]
        if not self.config.is_gap:
            scheme = replace(scheme, near_weight=1.0, snr_prior=False)
        return replace(scheme, **{k: v for k, v in given.items() if v is not None})

    @property
    def model_config(self) -> LinkConfig:
        scheme = self.settings
        return replace(
            self.config, decoder=scheme.decoder, snr_prior=scheme.snr_prior, estimator=scheme.estimator
        )

    @property
    def training_budget(self) -> LinkBudget:
        config, budget = self.config, self.config.budget
        if self.scheme == "baseline":
            bits_per_symbol = math.log2(config.messages) / config.symbols
            budget = LinkBudget(BASELINE_EB_N0_DB + 10 * math.log10(bits_per_symbol), 0, 0)
        ceilings_db = (self.settings.design_ceiling_db, budget.snr_ceiling_db)
        return replace(budget, snr_ceiling_db=min(c for c in ceilings_db if c is not None))

    def command(self, out: str) -> str:
        """The command line that trains this recipe. It needs no file, whatever named the budget."""
        config, budget = self.config, self.config.budget
        options: dict[str, object] = {"scheme": self.scheme}
        for number, (_, symbols) in SCENARIOS.items():
            symbols = SLOT_SYMBOLS if self.settings.waveform == "stream" else symbols
            if config == LinkConfig(LinkBudget.scenario(number), symbols=symbols):
                options["scenario"] = number
                break
        else:
            options |= {
                "messages": config.messages,
                "symbols": config.symbols,
                "min-distance": config.min_distance_m,
                "max-distance": config.max_distance_m,
                "unit": None if config.unit == "m" else config.unit,
                "reference-snr": budget.reference_snr_db,
                "exponent": budget.exponent,
                "shadowing": budget.shadowing_db,
                "snr-ceiling": budget.snr_ceiling_db,
            }
        options |= {
            "steps": self.steps,
            "design-ceiling": self.design_ceiling_db,
            "near-weight": self.near_weight,
            "waveform": self.waveform,
            "min-snr": self.min_snr_db,
            "peak-limit": self.peak_limit_db,
            "rician-k": self.fading.rician_k_db,
            "profile": self.fading.profile or None,
            "seed": self.seed,
            "out": out,
        }
        words = [
            f"--{name} {shlex.quote(str(value))}" for name, value in options.items() if value is not None
        ]
        if self.dft_spread:
            words.append("--dft-spread")
        return " ".join(["gr-semcom link train", *words])
