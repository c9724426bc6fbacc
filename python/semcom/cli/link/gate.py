"""The limits that `link receive` holds a run to, and its verdict."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from semcom.cli import output
from semcom.cli.link import options
from semcom.errors import require
from semcom.link.scoring import limits
from semcom.link.scoring.shortfall import Shortfall

if TYPE_CHECKING:
    from semcom.link.codecs.codec import Codec

#: A limit's parameter -> the figure that it is on.
LIMITS = {
    "max_bler": "bler",
    "max_failure_rate": "failure_rate",
    "max_lost": "lost",
    "max_distortion": "distortion",
    "max_nmse": "nmse",
    "min_psnr": "psnr_db",
    "min_accuracy": "accuracy",
}


@dataclass(frozen=True)
class Gate:
    """Each field is the option of its name."""

    max_bler: float | None
    max_failure_rate: float | None
    max_lost: int | None
    max_distortion: float | None
    max_nmse: float | None
    min_psnr: float | None
    min_accuracy: float | None
    junit: Path | None

    def __post_init__(self) -> None:
        require(
            self.given or not self.junit,
            "--junit reports on limits: add --max-failure-rate or --max-distortion",
        )

    @property
    def given(self) -> dict[str, float]:
        """The limits, by their parameters."""
        return {name: limit for name, limit in vars(self).items() if name in LIMITS and limit is not None}

    @property
    def figures(self) -> dict[str, float]:
        """The limits, by the figures that they are on."""
        return {LIMITS[name]: limit for name, limit in self.given.items()}

    def require_figures_of(self, codec: "Codec") -> None:
        figures = {"lost", *codec.measure.summary(None)}
        if "bler" in figures:
            figures.add("failure_rate")
        for name in self.given:
            require(
                limits.figure_for(LIMITS[name], figures),
                f"--{name.replace('_', '-')} limits a figure that {codec.name} lacks: use --max-distortion",
            )

    def fail_until_judged(self, source: str) -> None:
        """Writes a failing report, so that a run which ends without a verdict leaves no pass behind."""
        assert self.junit
        limits.write_junit(
            self.junit, source, dict.fromkeys(self.figures, "the run did not reach its verdict"), ""
        )

    def judge(self, source: str, summary: dict[str, Any], shortfall: Shortfall | None) -> list[str]:
        """Writes the report, and gives each way in which the limits were missed."""
        verdicts = limits.check(summary, self.figures, shortfall)
        if self.junit:
            limits.write_junit(self.junit, source, verdicts, json.dumps(summary))
        return list(dict.fromkeys(filter(None, verdicts.values())))


gate_options = options.gathered(
    "gate",
    Gate,
    click.option(
        "--max-failure-rate",
        type=click.FloatRange(0, 1),
        help="Exit with status 1 above this share of readings that are wrong or lost.",
    ),
    click.option(
        "--max-bler", type=click.FloatRange(0, 1), help="Likewise for the BLER, which leaves losses out."
    ),
    click.option(
        "--max-lost", type=click.IntRange(0), help="Exit with status 1 above this many lost bursts."
    ),
    click.option(
        "--max-distortion",
        type=float,
        help="Likewise for the model's own measure, else its NMSE or RMSE. Lost items count here and below.",
    ),
    click.option("--max-nmse", type=click.FloatRange(0), help="Exit with status 1 above this NMSE."),
    click.option("--min-psnr", type=float, metavar="DB", help="Exit with status 1 below this PSNR."),
    click.option(
        "--min-accuracy", type=click.FloatRange(0, 1), help="Exit with status 1 below this accuracy."
    ),
    click.option("--junit", type=output.PATH, metavar="X.xml", help="Write the verdict as JUnit XML."),
)
