"""`link train`."""

import importlib.util
import math
import shlex
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from semcom.cli.link.channel_options import profile_options
from semcom.cli.link.train_through import TrainingLink, link_options
from semcom.cli.output import FOLDER, force_option, json_option, print_json, seed_option
from semcom.errors import require
from semcom.io.claims import claiming

if TYPE_CHECKING:
    from semcom.link.budget import LinkBudget

SCHEMES = ("baseline", "spl", "weighted", "robust", "min-bler", "min-rmse", "qam", "stream", "stream-qpsk")
POSITION_SCHEMES = ("position", "position-qam")
LOG_DISTANCE = ("tx_power_dbm", "frequency_hz", "symbol_rate_hz", "noise_figure_db")
ADJUSTMENTS = ("exponent", "shadowing_db", "snr_ceiling_db")

device_option = click.option(
    "--device", type=click.Choice(["auto", "cpu", "cuda"], case_sensitive=False), default="auto"
)


def require_torch() -> None:
    missing = [name for name in ("torch", "onnx", "safetensors") if importlib.util.find_spec(name) is None]
    require(not missing, f"training needs {', '.join(missing)}: install the `train` extra, gr-semcom[train]")


@click.command()
@click.option("--out", "-o", type=FOLDER, required=True, help="The model folder to write.")
@click.option(
    "--scheme", type=click.Choice(SCHEMES + POSITION_SCHEMES, case_sensitive=False), default="robust"
)
@click.option("--messages", type=int, default=256, help="How many values the range is cut into.")
@click.option(
    "--symbols", type=int, help="Complex symbols per message.  [default: the scenario's, or 6 on the stream]"
)
@click.option("--min", "--min-distance", "min_distance_m", type=float, default=1.0, metavar="VALUE")
@click.option("--max", "--max-distance", "max_distance_m", type=float, default=256.0, metavar="VALUE")
@click.option("--unit", default="m", help="Of the range. The SNR follows only a gap: metres, from 0 or more.")
@click.option(
    "--area",
    "area_m",
    type=float,
    nargs=4,
    default=(-128, -128, 128, 128),
    metavar="X0 Y0 X1 Y1",
    help="A position's least and greatest x and y, in metres from the receiver.",
)
@click.option("--scenario", type=click.IntRange(1, 3), help="Budget: the paper's scenario.  [default: 1]")
@click.option("--tx-power-mw", type=float, help="Budget: the paper's law at this power.")
@click.option("--budget", metavar="NAME|FILE", help="Budget: scenario-1, -2, -3, log-distance, or a file.")
@click.option("--reference-snr", "reference_snr_db", type=float, metavar="DB", help="Budget: Es/N0 at 1 m.")
@click.option("--snr", "snr_db", type=float, metavar="DB", help="Budget: this mean Es/N0 at any distance.")
@click.option("--tx-power-dbm", type=float, help="Budget: log-distance, at this power.  [default: 20]")
@click.option("--frequency", "frequency_hz", type=float, metavar="HZ", help="Log-distance.  [default: 5.9e9]")
@click.option(
    "--symbol-rate", "symbol_rate_hz", type=float, metavar="HZ", help="Log-distance.  [default: 5e5]"
)
@click.option(
    "--noise-figure", "noise_figure_db", type=float, metavar="DB", help="Log-distance.  [default: 9]"
)
@click.option("--exponent", type=float, help="Replaces any budget's path-loss exponent.")
@click.option("--shadowing", "shadowing_db", type=float, metavar="DB", help="Replaces its shadowing.")
@click.option("--snr-ceiling", "snr_ceiling_db", type=float, metavar="DB", help="Replaces its SNR ceiling.")
@profile_options
@click.option(
    "--design-ceiling",
    "design_ceiling_db",
    type=float,
    metavar="DB",
    help="Train for no better SNR than this.  [default: the scheme's]",
)
@click.option(
    "--near-weight", type=float, help="Weight of the nearest 8% of the range.  [default: the scheme's]"
)
@click.option("--steps", type=int, help="Steps of 512 messages.  [default: the scheme's]")
@click.option(
    "--waveform",
    metavar="NAME",
    help="burst, ofdm, stream or a plug-in's, to carry it.  [default: the scheme's]",
)
@click.option(
    "--min-snr",
    "min_snr_db",
    type=float,
    metavar="DB",
    help="For ofdm: the lowest Es/N0 at which it is received.",
)
@click.option("--dft-spread", is_flag=True, help="For ofdm: spread the payload by a DFT, for lower peaks.")
@click.option(
    "--peak-limit",
    "peak_limit_db",
    type=click.FloatRange(0, 30),
    metavar="DB",
    help="Penalise symbols that are more than this over the mean power.",
)
@link_options
@device_option
@seed_option
@force_option
@json_option
def train(
    out: Path,
    scheme: str,
    messages: int,
    symbols: int | None,
    min_distance_m: float,
    max_distance_m: float,
    unit: str,
    area_m: tuple[float, float, float, float],
    rician_k_db: float | None,
    profile: str,
    design_ceiling_db: float | None,
    near_weight: float | None,
    steps: int | None,
    waveform: str | None,
    min_snr_db: float | None,
    dft_spread: bool,
    peak_limit_db: float | None,
    device: str,
    seed: int,
    force: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Train a model for a link budget.

    baseline, spl and weighted are the paper's autoencoder. robust suits any real radio. min-bler and min-rmse
    need a calibrated link. qam learns nothing. stream and stream-qpsk are for the stream's bare slots,
    as are position and position-qam, which send x and y. On the stream, a slot of any other scheme has
    7 known symbols more.
    Name the budget in one of the ways marked "Budget".

    With --to, or with simulated hardware such as --backoff, each step's symbols pass through that link
    before they meet the budget's noise.
    """
    link = TrainingLink(options)
    require(
        scheme not in ("qam", *POSITION_SCHEMES) or not (link or peak_limit_db is not None),
        f"{scheme} is not trained by gradients, so it takes no link and no peak limit: choose another scheme",
    )
    given = {name: value for name, value in options.items() if value is not None}
    click.get_current_context().with_resource(
        claiming([], force, [given.get("budget"), link.settings.get("hardware")], [out])
    )
    if scheme in POSITION_SCHEMES:
        require(
            rician_k_db is None and not profile, "a position model is designed without fading: leave it out"
        )
        card = _train_position(
            scheme,
            out,
            given,
            area_m,
            symbols,
            steps,
            seed,
            force,
            waveform or "stream",
            min_snr_db,
            dft_spread,
        )
        return _report(out, card, as_json)
    require_torch()
    from semcom.io.cards import check_destination
    from semcom.link.budget import SCENARIOS, LinkBudget
    from semcom.link.channel.fading import Fading
    from semcom.link.model import LinkConfig
    from semcom_train.link.recipe import SLOT_SYMBOLS, Recipe

    slotted, papers = scheme.startswith("stream"), SCENARIOS[given.get("scenario", 1)][1]
    if symbols is None:
        symbols = SLOT_SYMBOLS if slotted else papers
    config = LinkConfig(LinkBudget.scenario(1), messages, symbols, min_distance_m, max_distance_m, unit=unit)
    config = replace(config, budget=_budget(given, messages, papers if slotted else symbols))
    fading = Fading(rician_k_db=rician_k_db, profile=profile)
    recipe = Recipe(
        scheme,
        config,
        seed,
        steps,
        design_ceiling_db,
        near_weight,
        fading,
        waveform,
        peak_limit_db,
        min_snr_db,
        dft_spread,
    )
    check_destination(out, force)

    from semcom_train.link import training

    with link.channel(seed, recipe.carrier()) if link else nullcontext() as channel:
        model = training.train(recipe, out, device, force, channel, link.options())
    _report(out, model.card, as_json)


def _report(out: Path, card: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print_json({"folder": str(out), **card})
    else:
        command = "simulate drive:test" if "codec" in card else "evaluate"
        click.echo(
            f"Wrote {out}. Score it with: gr-semcom link {command} --model {shlex.quote(str(out.resolve()))}"
        )


def _train_position(
    scheme: str,
    out: Path,
    given: dict[str, Any],
    area_m: Any,
    symbols: int | None,
    steps: int | None,
    seed: int,
    force: bool,
    waveform: str,
    min_snr_db: float | None,
    dft_spread: bool,
) -> dict[str, Any]:
    from semcom.link.budget import SCENARIOS
    from semcom_train.link import position

    budget = _budget(given, 256, SCENARIOS[given.get("scenario", 1)][1])
    return position.train(
        scheme,
        out,
        budget,
        area_m,
        symbols or position.SYMBOLS,
        steps or position.STEPS,
        seed,
        force,
        waveform,
        min_snr_db,
        dft_spread,
    )


def _budget(given: dict[str, Any], messages: int, symbols: int) -> "LinkBudget":
    from semcom.link.budget import SCENARIOS, LinkBudget

    radio = {name: given[name] for name in LOG_DISTANCE if name in given}
    ways = [
        name for name in ("scenario", "tx_power_mw", "budget", "reference_snr_db", "snr_db") if name in given
    ]
    if radio and str(given.get("budget")).lower() == "log-distance":
        ways.remove("budget")
    require(
        len(ways) + bool(radio) <= 1,
        "name the budget once: --scenario, --tx-power-mw, --budget, --reference-snr, --snr "
        "or log-distance options",
    )
    if radio:
        budget = LinkBudget.log_distance(**radio)
    elif "budget" in given:
        budget = LinkBudget.named(given["budget"])
    elif "snr_db" in given:
        budget = LinkBudget(given["snr_db"], exponent=0.0)
    elif "reference_snr_db" in given:
        budget = LinkBudget(given["reference_snr_db"])
    else:
        tx_power_mw = given.get("tx_power_mw", SCENARIOS[given.get("scenario", 1)][0])
        budget = LinkBudget.paper(tx_power_mw, symbols, math.log2(messages))
    return replace(budget, **{name: given[name] for name in ADJUSTMENTS if name in given})
