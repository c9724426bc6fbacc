"""The figure of an SNR sweep."""

from itertools import cycle, groupby
from typing import Any

from matplotlib.figure import Figure

from semcom.plots.style import PALETTE, panels, plain


def bler(points: list[dict[str, Any]], title: str, fading: str, counts_losses: bool) -> Figure:
    """Measured BLER with 95% intervals over the simulated curve. With no errors, only the upper end shows.

    Args:
        points: The sweep's rows.
        title: Of its link.
        fading: Describes what the simulated curve met too, if anything.
        counts_losses: Whether the rows count lost bursts as wrong, at the SNR that was asked for.
    """
    figure, (axes,) = panels(size=(7.6, 4.6))
    heard = [point for point in points if point["bler"] is not None]
    for colour, (name, group) in zip(cycle(PALETTE), groupby(heard, lambda point: point["model"])):
        rows = sorted(group, key=lambda point: point["snr_db"])
        snr_db, ideal = ([row[key] for row in rows] for key in ("snr_db", "simulated_bler"))
        axes.plot(snr_db, ideal, color=colour, linewidth=1)
        axes.plot([], [], "o", color=colour, label=plain(name))
        for row in rows:
            if row["bler"]:
                axes.plot([row["snr_db"]] * 2, [row["bler_low"], row["bler_high"]], "_-", color=colour)
            axes.plot(
                row["snr_db"],
                row["bler"] or row["bler_high"],
                "o" if row["bler"] else "v",
                color=colour,
                ms=4,
            )
    axes.plot(
        [], [], color="0.3", linewidth=1, label=", ".join(filter(None, ("simulated, ideal sync", fading)))
    )
    axes.plot([], [], "v", color="0.3", label="no errors: upper limit")
    sent, lost = (sum(point[key] for point in points) for key in ("sent", "lost"))
    axes.set_yscale("log", nonpositive="mask")
    axes.set(
        xlabel=f"{'Mean' if counts_losses else 'Measured'} Es/N0 [dB]",
        ylabel="Wrong or lost" if counts_losses else "BLER",
        title=f"{plain(title)}: {lost:,} of {sent:,} bursts lost",
    )
    axes.legend(frameon=False, loc="lower left")
    return figure
