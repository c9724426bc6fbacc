"""The figure of `link compare`."""

from itertools import cycle, groupby
from typing import Any

from matplotlib.figure import Figure

from semcom.link.scoring.figures import heading
from semcom.plots.style import PALETTE, panels, plain

_ENERGY = "Energy per reading, all overhead included [symbols]"


def distortion_against_energy(points: list[dict[str, Any]], measure: str, title: str) -> Figure:
    """The figure that has the key `measure`, with losses counted."""
    figure, (axes,) = panels(size=(7.6, 4.6))
    for colour, (name, group) in zip(cycle(PALETTE), groupby(points, lambda point: point["scheme"])):
        energies, values = zip(*((row["energy"], row[f"with_lost_{measure}"]) for row in group), strict=True)
        axes.plot(energies, values, "o-", color=colour, linewidth=1.2, ms=4, label=plain(name))
    axes.set(xscale="log", xlabel=_ENERGY, ylabel=f"{heading(measure)}, losses counted")
    if measure == "nmse":
        axes.set_yscale("log", nonpositive="mask")
    axes.set_title(plain(title), fontsize="small", wrap=True)
    figure.legend(frameon=False, loc="outside right center")
    return figure


def errors_against_energy(points: list[dict[str, Any]], title: str) -> Figure:
    """With 95% intervals. With no errors, only the upper end shows."""
    figure, (axes,) = panels(size=(7.6, 4.6))
    for colour, (name, group) in zip(cycle(PALETTE), groupby(points, lambda point: point["scheme"])):
        rows = list(group)
        shown = [row["error_rate"] or row["error_interval"][1] for row in rows]
        rates = [row["error_rate"] or float("nan") for row in rows]
        axes.plot([row["energy"] for row in rows], rates, color=colour, linewidth=1.2, label=plain(name))
        for row, value in zip(rows, shown, strict=True):
            if row["error_rate"]:
                axes.plot([row["energy"]] * 2, row["error_interval"], "_-", color=colour, linewidth=0.7)
            axes.plot(row["energy"], value, "o" if row["error_rate"] else "v", color=colour, ms=4)
    axes.plot([], [], "v", color="0.3", label="no errors: upper limit")
    axes.set(xscale="log", yscale="log", ylabel="Wrong or lost")
    axes.set_xlabel(_ENERGY)
    axes.set_title(plain(title), fontsize="small", wrap=True)
    figure.legend(frameon=False, loc="outside right center")
    return figure
