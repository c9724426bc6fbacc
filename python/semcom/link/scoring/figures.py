"""The figures that any codec's measure may give, in words."""

from collections.abc import Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from semcom.link.codecs.codec import Measure

#: JSON key -> label and unit. A table of another quantity names its `unit` in the summary.
FIGURES = {
    "nmse": ("NMSE", ""),
    "psnr_db": ("PSNR", "dB"),
    "accuracy": ("Accuracy", ""),
    "distortion": ("Distortion", ""),
    "rmse_m": ("RMSE", "m"),
    "rmse": ("RMSE", "{unit}"),
    "track_rmse_m": ("Track RMSE", "m"),
    "track_rmse": ("Track RMSE", "{unit}"),
}
#: Figures that each report words in its own way.
_WORDED_APART = ("bler", "bler_interval", "median_error_m", "within_2_m")


def own_figures(measure: "Measure") -> list[str]:
    """The keys of its figures that have no label here. They are shown under those keys."""
    figures = (key for key, value in measure.summary(None).items() if value is None)
    return [key for key in figures if key not in FIGURES and key not in _WORDED_APART]


def figure_keys(measure: "Measure") -> list[str]:
    """The keys of all figures that it may give, but for those of counted errors."""
    return [*FIGURES, *own_figures(measure)]


def labelled(key: str) -> tuple[str, str]:
    """A figure's label and unit."""
    return FIGURES.get(key, (key, ""))


def heading(key: str) -> str:
    """A figure's label with its unit, for a column or an axis."""
    label, unit = labelled(key)
    return label if unit in ("", "{unit}") else f"{label} [{unit}]"


def describe(summary: dict[str, Any], own: Sequence[str] = ()) -> list[tuple[str, str]]:
    """A label and a text for each figure that is known. `own` are its measure's `own_figures`."""
    rows = []
    if summary.get("within_2_m") is not None:
        median = "none" if summary["median_error_m"] is None else f"{summary['median_error_m']:.3g} m"
        rows.append(("Median error", f"{median}, losses counted"))
        rows.append(("Within 2 m", f"{summary['within_2_m']:.2%} of the readings sent"))
    for key in (*FIGURES, *own):
        if not isinstance(summary.get(key), Real):
            continue
        label, unit = labelled(key)
        digits, unit = 4 if key in ("psnr_db", "accuracy") else 3, unit.format_map(summary)
        text = f"{summary[key]:.{digits}g} {unit}".rstrip()
        if label == "RMSE" and "estimator" in summary:
            text += f", by the {summary['estimator']} estimator"
        all_sent = summary.get("with_lost", {}).get(key)
        if summary["lost"] and all_sent is not None:
            text += f" ({all_sent:.{digits}g} {unit}".rstrip() + " with those lost)"
        rows.append((label, text))
    return rows


def one_line(summary: dict[str, Any], own: Sequence[str] = ()) -> str:
    """A score's counts and main figures."""
    parts = [f"{summary['sent']:,} bursts sent", f"{summary['lost']:,} lost"]
    if summary.get("partial"):
        parts.append(f"{summary['partial']:,} lacked a part")
    if summary.get("median_error_m") is not None:
        parts.append(f"median error {summary['median_error_m']:.3g} m")
        parts.append(f"{summary['within_2_m']:.1%} within 2 m")
    elif "estimator" not in summary or "unit" in summary:
        return ", ".join([*parts, *map(" ".join, describe(summary, own))])
    elif summary["bler"] is not None:
        parts.append(f"BLER {summary['bler']:.4g}")
        parts.append(f"RMSE {summary['rmse_m']:.3g} m ({summary['estimator']})")
    if "track_rmse_m" in summary:
        parts.append(f"tracked {summary['track_rmse_m']:.3g} m")
    return ", ".join(parts)
