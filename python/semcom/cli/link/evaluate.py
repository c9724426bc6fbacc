"""`link evaluate` and `link constellation`."""

import math
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from semcom.cli import output
from semcom.cli.link import channel_options, options
from semcom.cli.link.targets import model_files
from semcom.errors import require
from semcom.link.scoring.figures import describe, own_figures

if TYPE_CHECKING:
    from semcom.link.budget import LinkBudget
    from semcom.link.codecs.codec import Breakdown, Codec

PICTURES = (".png", ".svg", ".pdf")
USUAL_TOTAL = 10_000  # items, of a codec that has no alphabet
USUAL_SYMBOLS = 1 << 22  # large items are fewer
MAX_DRAWN_SYMBOLS, MAX_LISTED_SYMBOLS = 32, 1 << 24

per_distance_option = click.option(
    "--per-distance",
    type=int,
    default=4000,
    metavar="N",
    help="Messages sent at each distance, 4000 or more.",
)


@click.command()
@output.model_option
@click.option("--scenario", type=click.IntRange(1, 3), help="The budget of one of the paper's scenarios.")
@output.budget_option
@output.decoder_option
@options.snr_option
@options.items_option
@click.option(
    "--total",
    type=click.IntRange(1, 1_000_000_000),
    metavar="N",
    help="Items to send, in turn.  [default: all, as often as makes 10,000 or 4 million symbols]",
)
@channel_options.ceiling_option()
@channel_options.fading_options
@channel_options.burst_interval_option
@click.option(
    "--budget-error",
    "budget_error_db",
    type=float,
    default=0.0,
    metavar="DB",
    help="Make the link this much stronger than the decoder's budget says.",
)
@click.option("--prior/--no-prior", default=None, help="Take the SNR as evidence.  [default: the model's]")
@click.option(
    "--estimator",
    type=click.Choice(["most-likely", "mean"], case_sensitive=False),
    help="What the RMSE is taken on.  [default: the model's]",
)
@per_distance_option
@output.seed_option
@output.json_option
def evaluate(
    model: str,
    scenario: int | None,
    budget: str | None,
    decoder: str | None,
    snr_db: float | None,
    items: Path | None,
    total: int | None,
    snr_ceiling_db: float | None,
    budget_error_db: float,
    prior: bool | None,
    estimator: str | None,
    per_distance: int,
    seed: int,
    as_json: bool,
    **motion: Any,
) -> None:
    """Score a model by symbol-level Monte Carlo, on its own budget unless another is named.

    Synchronisation is ideal. A table sends each of its values --per-distance times, and its average RMSE
    reads too low on fewer than 4000. Your own codec sends --items.

    --json gives sent, warning and the codec's own measures, as link simulate does. A table's are bler,
    rmse_m (pooled), average_rmse_m (the mean of each distance's RMSE), the 95% bler_interval and
    average_rmse_interval_m, bler_after_error, estimator, and per_distance with the lists distance_m, bler and
    rmse_m. Where noise has made a codec miscount its items, there are lost and with_lost too.
    """
    from semcom.link.channel.fading import Fading
    from semcom.link.codecs.codec import LinkState, open_codec
    from semcom.link.experiments.ideal import IdealLink
    from semcom.link.experiments.monte_carlo import check_per_distance
    from semcom.link.experiments.runner import WITH_LOST, Scheme, open_items, run

    fading = Fading(**motion)
    require(
        fading.continuous_fading or not fading.doppler_hz,
        "here Doppler acts only from burst to burst: add --continuous-fading, or use `link simulate`",
    )
    opened = open_codec(model)
    codec = opened.variant(prior, estimator)
    require(
        codec is not opened or (prior is None and estimator is None),
        f"{codec.name} has no prior, and one estimate: leave out --prior, --no-prior and --estimator",
    )
    believed = _budget(codec, scenario, budget, snr_db)
    if snr_ceiling_db is not None:
        believed = replace(believed, snr_ceiling_db=snr_ceiling_db)
    link = replace(believed, reference_snr_db=believed.reference_snr_db + budget_error_db)
    sent, warnings = open_items([codec], items)
    for warning in warnings:
        output.warn(warning)
    by_value = codec.alphabet is not None and not (items or total)
    if by_value:
        check_per_distance(per_distance)
        total = per_distance * len(sent)
    else:
        require(
            click.get_current_context().get_parameter_source("per_distance") is ParameterSource.DEFAULT,
            "--per-distance is for a table on its own values: give --total alone",
        )
        total = total or len(sent) * math.ceil(min(USUAL_TOTAL, USUAL_SYMBOLS / codec.symbols) / len(sent))

    scheme = Scheme(codec, decoder, believed)
    with output.bar(total=total, unit="", unit_scale=True) as bar:
        ideal = IdealLink(sent, total, fading, seed, LinkState(snr_db=snr_db), by_value, bar.update)
        ((tally,),) = run([scheme], [link], ideal)
    decoder_warning = scheme.decoding.warning()
    if decoder_warning:
        output.warn(decoder_warning)
    result: dict[str, Any] = {"model": codec.name, "decoder": scheme.decoding.method, "budget": asdict(link)}
    result |= {"fading": asdict(fading), "seed": seed, "sent": total, **tally.summary()}
    if tally.lost:  # noise made the codec miscount its items
        with_lost = {key.removeprefix(WITH_LOST): value for key, value in tally.with_lost().items()}
        result |= {"lost": tally.lost, "with_lost": with_lost}
    result |= (tally.breakdown.summary() if tally.breakdown else {}) | {"warning": decoder_warning}
    if as_json:
        output.print_json(result)
    else:
        _print(
            result,
            ", ".join(filter(None, (link.describe(), fading.describe()))),
            fading.lasts,
            tally.breakdown,
            own_figures(codec.measure),
        )


def _budget(codec: "Codec", scenario: int | None, budget: str | None, snr_db: float | None) -> "LinkBudget":
    """The one that the options name, or the codec's own."""
    from semcom.link.budget import SCENARIOS, LinkBudget

    require(scenario is None or budget is None, "give --scenario or --budget, not both")
    if snr_db is not None:
        require(not (scenario or budget), "--snr takes the place of --scenario and --budget: give one")
        return LinkBudget(snr_db, exponent=0.0, shadowing_db=0.0)
    if not scenario:
        return LinkBudget.named(budget) if budget else codec.budget
    if SCENARIOS[scenario][1] != codec.symbols:
        output.warn(
            f"scenario {scenario} sends {SCENARIOS[scenario][1]} symbols a message and {codec.name} sends "
            f"{codec.symbols}: only the scenario's Es/N0 applies, so do not compare with the paper"
        )
    return LinkBudget.scenario(scenario)


def _print(
    result: dict[str, Any], link: str, lasts: bool, breakdown: "Breakdown | None", own: list[str]
) -> None:
    """`lasts` says whether one message's channel bears on the next one's. `own` are `own_figures`."""
    prior = ", SNR prior" if result.get("snr_prior") else ""
    rows = {
        "Model": f"{result['model']}, {result['decoder']} decoder{prior}",
        "Link": link,
        "Sent": f"{result['sent']:,} messages",
    }
    if result.get("lost"):
        rows["Lost"] = f"{result['lost']:,}, whose count of items came out wrong"
    if result.get("bler_interval"):
        rows["BLER"] = "{:.4g} (95%: {:.4g} to {:.4g})".format(result["bler"], *result["bler_interval"])
    texts, table = breakdown.describe() if breakdown else (dict(describe({"lost": 0} | result, own)), [])
    rows |= texts
    if lasts and result.get("bler_after_error") is not None:
        rows["BLER after an error"] = f"{result['bler_after_error']:.4g}"
    output.print_table(rows.items())
    if table:
        click.echo()
        output.print_table(table[1:], table[0])


@click.command()
@output.model_option
@click.option(
    "--out",
    "-o",
    type=output.PATH,
    help="A CSV file, or a .png, .svg or .pdf plot.  [default: CSV on standard output]",
)
@options.items_option
@output.force_option
@output.json_option
def constellation(model: str, out: Path | None, items: Path | None, force: bool, as_json: bool) -> None:
    """Write the symbols that a model gives each item, at mean power 1 per complex symbol.

    A table's items are its own values. A row begins with the item, or for an array with its number.
    """
    import numpy as np

    from semcom.io.claims import claiming, refuse_unknown_type
    from semcom.io.files import atomic
    from semcom.link.codecs.codec import open_codec
    from semcom.link.experiments import ideal
    from semcom.link.experiments.runner import open_items

    codec = open_codec(model)
    sent, warnings = open_items([codec], items)
    for warning in warnings:
        output.warn(warning)
    require(
        len(sent) * codec.symbols <= MAX_LISTED_SYMBOLS,
        f"these items have over {MAX_LISTED_SYMBOLS:,} symbols: give fewer",
    )
    drawn = bool(out and out.suffix.lower() in PICTURES)
    if out:
        require(not out.is_dir(), f"{out} is a folder: name a file, such as {out / 'points.csv'}")
        refuse_unknown_type(out, (".csv", *PICTURES))
        require(
            not drawn or codec.symbols <= MAX_DRAWN_SYMBOLS,
            f"a plot has a panel for each symbol, and {codec.name} has {codec.symbols:,}: write a .csv",
        )
        click.get_current_context().with_resource(claiming([out], force, [items, *model_files(model)]))
    if out and drawn:
        from semcom.plots import style
        from semcom.plots.codec import constellations

        style.save(constellations([codec], sent), out)
        if not as_json:
            return
    coordinates = [axis.column for axis in codec.sink.axes]
    names = [*(coordinates or ["item"]), *(f"{part}{k}" for k in range(codec.symbols) for part in "iq")]
    first = sent.reshape(len(sent), -1) if coordinates else np.arange(len(sent))
    table = np.column_stack([first, ideal.constellation(codec, sent).view(np.float32)])
    text = "\n".join([",".join(names), *(",".join(f"{value:.9g}" for value in row) for row in table)])
    if out and not drawn:
        with atomic(out) as staged:
            staged.write_text(text + "\n", encoding="utf-8")
    if as_json:
        columns = np.where(np.isnan(table), None, table).T.tolist()  # type: ignore[call-overload]
        output.print_json({"model": codec.name, **dict(zip(names, columns, strict=True))})
    elif not out:
        click.echo(text)
