"""Figures of constellations and of their symbol-level scores."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from semcom.array_types import FloatArray
from semcom.link.codecs.codec import Model, open_codec
from semcom.link.codecs.per_value import Evaluation
from semcom.link.experiments.ideal import constellation
from semcom.link.experiments.runner import open_items
from semcom.plots.style import PALETTE, panels, plain

FEWEST_READINGS = 100  # in a band of confidence, for it to be drawn
SIDES = {1: "left", -1: "right"}


def constellations(models: Sequence[Model], sent: FloatArray | None = None) -> Figure:
    """The symbols of each item, coloured by its first number.

    There is a column for each model and a row for each symbol. A lone model's symbols lie in a row.

    Args:
        models: Any, with the same items.
        sent: (N, *item_shape), by default the first model's own.
    """
    codecs = [open_codec(model) for model in models]
    if sent is None:
        sent = open_items(codecs, None)[0]
    symbols = codecs[0].symbols
    shape = (len(codecs), symbols) if len(codecs) > 1 else (min(symbols, 4), -(-symbols // 4))
    figure, grid = panels(*shape, size=(3.3, 3.0), sharex=True, sharey=True)
    tables = [(codec, constellation(codec, sent)) for codec in codecs]
    colours = sent.reshape(len(sent), -1)[::-1, 0]
    cells = [(*table, symbol) for symbol in range(symbols) for table in tables]
    for axes, (codec, table, symbol) in zip(grid, cells, strict=False):
        points = table[::-1, symbol]
        dots = axes.scatter(points.real, points.imag, 11, colours, cmap="turbo_r", linewidths=0)
        axes.set(title=f"{plain(codec.name)}, symbol {symbol}", xlabel="I", ylabel="Q", aspect="equal")
        axes.label_outer()
    for axes in grid[len(cells) :]:
        axes.set_visible(False)
    label = codecs[0].sink.axes[0].label if codecs[0].sink.axes else "First number of the item"
    figure.colorbar(dots, ax=grid, label=plain(label), shrink=0.8)
    return figure


def against_distance(groups: Mapping[str, Mapping[str, Evaluation]], measure: str) -> Figure:
    """`bler` or `rmse` against distance: a panel for each group and a curve for each evaluation in it."""
    figure, grid = panels(len(groups), size=(3.9, 3.3), sharey=True)
    for axes, (title, evaluations) in zip(grid, groups.items(), strict=True):
        for name, result in evaluations.items():
            values = result.bler_by_distance if measure == "bler" else result.accuracy.rmse_by_distance_m
            axes.plot(result.distances_m, values, label=plain(name), linewidth=1)
        axes.set(title=title, xlabel="Distance [m]")
        if measure == "bler":
            axes.set_yscale("log", nonpositive="mask")
    grid[0].set_ylabel("BLER" if measure == "bler" else "RMSE [m]")
    figure.legend(*grid[0].get_legend_handles_labels(), loc="outside lower center", ncols=5, frameon=False)
    return figure


def trade_off(ours: Mapping[str, Evaluation], published: Mapping[str, tuple[float, float]]) -> Figure:
    """Average RMSE against BLER, with both estimators of each evaluation."""
    figure, (axes,) = panels(size=(7.6, 4.6))
    for colour, (name, result) in zip(PALETTE, ours.items(), strict=False):
        likely_m, mean_m = (accuracy.average_rmse_m for accuracy in result.accuracies.values())
        axes.plot([result.bler] * 2, [likely_m, mean_m], color=colour, linewidth=0.8)
        axes.plot(result.bler, likely_m, "o", color=colour, label=name)
        axes.plot(result.bler, mean_m, "o", color=colour, markerfacecolor="none", markersize=9)
    axes.plot([], [], "o", color="0.3", markerfacecolor="none", markersize=9, label="with the posterior mean")
    axes.plot(*zip(*published.values(), strict=True), "k*", markersize=9, label="published")
    for name, point in published.items():
        side = 1 if name.startswith("Weighted") else -1  # the two SPL points lie close together
        axes.annotate(name, point, (7 * side, -3), textcoords="offset points", size=8, ha=SIDES[side])
    axes.set(xscale="log", yscale="log", xlabel="BLER", ylabel="Average RMSE [m]", title="Scenario 1")
    figure.legend(loc="outside right center", frameon=False)
    return figure


def wrong_budget(curves: Mapping[str, Mapping[float, Evaluation]]) -> Figure:
    """BLER and average RMSE against how much stronger the link is than the decoder's budget says."""
    figure, (left, right) = panels(2)
    for name, results in curves.items():
        left.plot(list(results), [result.bler for result in results.values()], "o-", label=name)
        right.plot(list(results), [result.accuracy.average_rmse_m for result in results.values()], "o-")
    for axes, label in ((left, "BLER"), (right, "Average RMSE [m]")):
        axes.set(yscale="log", xlabel="Link SNR over the budget's [dB]", ylabel=label)
    left.legend(frameon=False)
    return figure


def reliability(evaluations: Mapping[str, Evaluation]) -> Figure:
    """Stated against observed probability: of being right, and on a log scale of being wrong."""
    figure, (left, right) = panels(2)
    for name, result in evaluations.items():
        bands = result.reliability
        drawn = bands.readings >= FEWEST_READINGS
        confidence, correct = bands.confidence[drawn], bands.correct[drawn]
        left.plot(confidence, correct, "o-", label=plain(name), markersize=4, linewidth=1)
        right.plot(
            1 - confidence, np.where(correct < 1, 1 - correct, np.nan), "o-", markersize=4, linewidth=1
        )
    left.set(xlabel="Confidence", ylabel="Share of readings that are right")
    right.set(xscale="log", yscale="log", xlabel="1 − confidence", ylabel="Share that are wrong")
    for axes in (left, right):
        axes.axline((0.5, 0.5), (1, 1), color="0.5", linestyle=":", zorder=0)
    left.legend(frameon=False)
    return figure
