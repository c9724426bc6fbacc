"""The figures of a sweep of items: distortion against SNR, and a strip of pictures."""

import textwrap
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from PIL import Image

from semcom.link.scoring.figures import heading
from semcom.plots.style import PALETTE, panels, plain

MAX_COLUMNS = 11
TITLE_COLUMNS = 64
_LEARNED = PALETTE[0], *PALETTE[2:4], PALETTE[5]

Curve = list[dict[str, Any]]  # one scheme's points


def envelope_label(curves: list[Curve]) -> str:
    others = any(curve[0]["scheme"] in ("adaptive", "analog") for curve in curves)
    return "best rival" if others else "best fixed rate"


def distortion(curves: list[Curve], measure: str, title: str, snr_label: str) -> Figure:
    """With losses counted. A step at which nothing arrived has no point."""
    figure, (axes,) = panels(size=(8.8, 5))
    key = f"with_lost_{measure}"
    fixed = sum(curve[0]["scheme"] == "fixed" for curve in curves)
    shades = iter(colormaps["copper"](np.linspace(1, 0.3, fixed)))
    adaptive = sum(curve[0]["scheme"] == "adaptive" for curve in curves)
    greens = iter(colormaps["Greens"](np.linspace(0.45, 1, adaptive)))
    for index, curve in enumerate(curves):
        scheme, name = curve[0]["scheme"], plain(curve[0]["model"])
        look: dict[str, Any] = {"label": name, "color": _LEARNED[index % 4], "marker": "o", "ms": 4, "lw": 2}
        if scheme == "learned":
            look["zorder"] = 4
        elif scheme == "fixed":
            look |= {"color": next(shades), "marker": ".", "lw": 0.8}
        elif scheme == "adaptive":
            look |= {"color": next(greens), "marker": "^", "lw": 0.8}
        elif scheme == "analog":
            look |= {"color": "tab:purple", "marker": "d", "lw": 1.2}
        elif scheme == "envelope":
            look |= {"label": envelope_label(curves), "color": PALETTE[1], "marker": "s"}
        else:
            look = {"label": f"{name} at capacity", "color": "0.2", "ls": "--", "lw": 1.2}
        scored = sorted((p["snr_db"], p[key], bool(p["lost"])) for p in curve if p[measure] is not None)
        snrs_db, values, lossy = np.reshape(scored, (-1, 3)).T
        axes.plot(snrs_db, values, **look)
        if scheme in ("learned", "envelope"):
            axes.plot(snrs_db[lossy > 0], values[lossy > 0], "x", color="k", zorder=5)
    if any(point["lost"] for curve in curves for point in curve):
        axes.plot([], [], "x", color="k", label="some lost, and scored\nas a blind guess")
    if measure == "nmse":
        axes.set_yscale("log", nonpositive="mask")
    axes.set(xlabel=snr_label, ylabel=heading(measure), title=plain(textwrap.fill(title, TITLE_COLUMNS)))
    figure.legend(frameon=False, loc="outside right center")
    return figure


def strip(
    sent: Image.Image, rows: list[tuple[str, list[Image.Image | None]]], snrs_db: list[float]
) -> Figure:
    """One picture as it was sent, and as each row's scheme delivered it, or None where it was lost."""
    steps = np.argsort(snrs_db)[:: -(-len(snrs_db) // MAX_COLUMNS)]
    height = float(np.clip(1.3 * sent.height / sent.width, 0.6, 2.6))
    figure, grid = panels(len(steps) + 1, len(rows), (1.3, height + 0.3))
    for row, (name, pictures) in enumerate(rows):
        cells = [("Sent", sent), *((f"{snrs_db[step]:.3g} dB", pictures[step]) for step in steps)]
        for axes, (title, picture) in zip(grid[row * len(cells) :], cells, strict=False):
            if picture is None:
                axes.text(0.5, 0.5, "lost", ha="center", va="center", color="0.4", transform=axes.transAxes)
                axes.set_box_aspect(sent.height / sent.width)
            else:
                axes.imshow(picture, cmap="gray", vmin=0, vmax=255, interpolation="nearest")
            axes.set(xticks=[], yticks=[], frame_on=False)
            axes.set_title("" if row else title, fontsize=10)
        grid[row * len(cells)].set_ylabel(plain(name), fontsize=9)
    return figure
