"""`link evaluate` and `link constellation`."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import click

from semcom.cli import output
from semcom.cli.link import channel_options
from semcom.cli.link.targets import model_files
from semcom.errors import require

PICTURES = (".png", ".svg", ".pdf")
RANGES = 8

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
@click.option("--snr-ceiling", "snr_ceiling_db", type=float, metavar="DB", help="The radio's best SNR.")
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

    Synchronisation is ideal. The average RMSE reads too low on fewer than 4000 messages a distance.

    --json gives bler, rmse_m (pooled), average_rmse_m (the mean of each distance's RMSE), the 95%
    bler_interval and average_rmse_interval_m, bler_after_error, estimator, sent, warning, and per_distance
    with the lists distance_m, bler and rmse_m.
    """
    from semcom.link.budget import SCENARIOS, LinkBudget
    from semcom.link.channel.fading import Fading
    from semcom.link.decoder import Decoder
    from semcom.link.experiments import monte_carlo
    from semcom.link.model import LinkModel

    require(scenario is None or budget is None, "give --scenario or --budget, not both")
    fading = Fading(**motion)
    require(
        fading.continuous_fading or not fading.doppler_hz,
        "here Doppler acts only from burst to burst: add --continuous-fading, or use `link simulate`",
    )
    loaded = LinkModel.load(model)
    config = loaded.config
    believed = (
        LinkBudget.named(budget) if budget else LinkBudget.scenario(scenario) if scenario else config.budget
    )
    if snr_ceiling_db is not None:
        believed = replace(believed, snr_ceiling_db=snr_ceiling_db)
    link = replace(believed, reference_snr_db=believed.reference_snr_db + budget_error_db)
    if scenario and SCENARIOS[scenario][1] != config.symbols:
        output.warn(
            f"scenario {scenario} sends {SCENARIOS[scenario][1]} symbols a message and {loaded.name} sends "
            f"{config.symbols}: only the scenario's Es/N0 applies, so do not compare with the paper"
        )
    receiver = Decoder(loaded, decoder, believed, prior)
    with output.bar(total=per_distance * config.messages, unit="", unit_scale=True) as bar:
        result = monte_carlo.evaluate(receiver, link, per_distance, seed, estimator, bar.update, fading)
    if result.warning:
        output.warn(result.warning)

    accuracy = result.accuracy
    if as_json:
        by_distance = {
            "distance_m": result.distances_m.tolist(),
            "bler": result.bler_by_distance.tolist(),
            "rmse_m": accuracy.rmse_by_distance_m.tolist(),
        }
        setting = {"model": loaded.name, "decoder": receiver.method, "snr_prior": receiver.snr_prior}
        setting |= {"budget": asdict(link), "fading": asdict(fading)}
        figures = {"seed": seed, **result.summary(), "per_distance": config.keyed(by_distance)}
        output.print_json(setting | config.keyed(figures) | ({} if config.is_gap else {"unit": config.unit}))
        return
    low_m, high_m = accuracy.average_rmse_interval_m
    rows = {
        "Model": f"{loaded.name}, {receiver.method} decoder{', SNR prior' if receiver.snr_prior else ''}",
        "Link": ", ".join(filter(None, (link.describe(), fading.describe()))),
        "Sent": f"{result.sent:,} messages",
        "BLER": "{:.4g} (95%: {:.4g} to {:.4g})".format(result.bler, *result.bler_interval),
        "Estimator": result.estimator,
        "RMSE": f"{accuracy.rmse_m:.3g} {config.unit}",
        "Average RMSE": f"{accuracy.average_rmse_m:.3g} {config.unit} (95%: {low_m:.3g} to {high_m:.3g})",
    }
    if fading.lasts and result.bler_after_error is not None:
        rows["BLER after an error"] = f"{result.bler_after_error:.4g}"
    output.print_table(rows.items())
    click.echo()
    size = -(-config.messages // RANGES)
    columns = result.distances_m, result.bler_by_distance, accuracy.rmse_by_distance_m
    parts = ([each[start : start + size] for each in columns] for start in range(0, config.messages, size))
    ranges = [(f"{at_m[0]:.4g} to {at_m[-1]:.4g}", bler.mean(), rmse.mean()) for at_m, bler, rmse in parts]
    output.print_table(ranges, (config.label, "BLER", f"Average RMSE [{config.unit}]"))


@click.command()
@output.model_option
@click.option(
    "--out",
    "-o",
    type=output.PATH,
    help="A CSV file, or a .png, .svg or .pdf plot.  [default: CSV on standard output]",
)
@output.force_option
@output.json_option
def constellation(model: str, out: Path | None, force: bool, as_json: bool) -> None:
    """Write a model's symbols for each distance, at mean power 1 per complex symbol."""
    import numpy as np

    from semcom.io.claims import claiming, refuse_unknown_type
    from semcom.io.files import atomic
    from semcom.link.model import LinkModel

    loaded = LinkModel.load(model)
    names = [
        "distance_m" if loaded.config.is_gap else "value",
        *(f"{part}{k}" for k in range(loaded.config.symbols) for part in "iq"),
    ]
    table = np.column_stack([loaded.config.distances_m, loaded.constellation.view(np.float32)])
    text = "\n".join([",".join(names), *(",".join(f"{value:.9g}" for value in row) for row in table)])
    if out:
        require(not out.is_dir(), f"{out} is a folder: name a file, such as {out / 'points.csv'}")
        refuse_unknown_type(out, (".csv", *PICTURES))
        click.get_current_context().with_resource(claiming([out], force, model_files(model)))
        if out.suffix.lower() in PICTURES:
            from semcom.plots import codec, style

            style.save(codec.constellations([loaded]), out)
        else:
            with atomic(out) as staged:
                staged.write_text(text + "\n", encoding="utf-8")
    if as_json:
        output.print_json({"model": loaded.name, **dict(zip(names, table.T.tolist(), strict=True))})
    elif not out:
        click.echo(text)
