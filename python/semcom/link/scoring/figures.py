"""The figures that any codec's measure may give, in words."""

from typing import Any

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


def heading(key: str) -> str:
    """A figure's label with its unit, for a column or an axis."""
    label, unit = FIGURES[key]
    return label if unit in ("", "{unit}") else f"{label} [{unit}]"


def describe(summary: dict[str, Any]) -> list[tuple[str, str]]:
    """A label and a text for each figure that is known."""
    rows = []
    if summary.get("within_2_m") is not None:
        median = "none" if summary["median_error_m"] is None else f"{summary['median_error_m']:.3g} m"
        rows.append(("Median error", f"{median}, losses counted"))
        rows.append(("Within 2 m", f"{summary['within_2_m']:.2%} of the readings sent"))
    for key, (label, unit) in FIGURES.items():
        if summary.get(key) is None:
            continue
        digits, unit = 4 if key in ("psnr_db", "accuracy") else 3, unit.format_map(summary)
        text = f"{summary[key]:.{digits}g} {unit}".rstrip()
        if label == "RMSE" and "estimator" in summary:
            text += f", by the {summary['estimator']} estimator"
        all_sent = summary.get("with_lost", {}).get(key)
        if summary["lost"] and all_sent is not None:
            text += f" ({all_sent:.{digits}g} {unit}".rstrip() + " with those lost)"
        rows.append((label, text))
    return rows


def one_line(summary: dict[str, Any]) -> str:
    """A score's counts and main figures."""
    parts = [f"{summary['sent']:,} bursts sent", f"{summary['lost']:,} lost"]
    if summary.get("median_error_m") is not None:
        parts.append(f"median error {summary['median_error_m']:.3g} m")
        parts.append(f"{summary['within_2_m']:.1%} within 2 m")
    elif "estimator" not in summary or "unit" in summary:
        return ", ".join([*parts, *map(" ".join, describe(summary))])
    elif summary["bler"] is not None:
        parts.append(f"BLER {summary['bler']:.4g}")
        parts.append(f"RMSE {summary['rmse_m']:.3g} m ({summary['estimator']})")
    if "track_rmse_m" in summary:
        parts.append(f"tracked {summary['track_rmse_m']:.3g} m")
    return ", ".join(parts)
