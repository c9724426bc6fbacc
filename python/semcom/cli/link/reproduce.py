"""`link reproduce`."""

from contextlib import closing
from pathlib import Path

import click

from semcom.cli import output
from semcom.cli.link.evaluate import per_distance_option
from semcom.cli.link.train import device_option, require_torch
from semcom.cli.output import PATH
from semcom.errors import require


@click.command()
@click.option("--out", "-o", type=output.FOLDER, default="report", help="The folder for the report.")
@click.option("--retrain", is_flag=True, help="Make all 13 models anew, in OUT/models. Needs torch.")
@click.option("--models", "folder", type=PATH, help="A folder of the 13 models.  [default: the shipped ones]")
@click.option("--steps", type=int, help="With --retrain: steps for each model.  [default: each scheme's]")
@output.force_option
@per_distance_option
@device_option
@output.scheduler_option
@output.workers_option
@output.seed_option
@output.json_option
def reproduce(
    out: Path,
    retrain: bool,
    folder: Path | None,
    steps: int | None,
    force: bool,
    per_distance: int,
    device: str,
    scheduler: str | None,
    workers: int | None,
    seed: int,
    as_json: bool,
) -> None:
    """Write the telemetry paper's tables and figures beside the published ones, and what beats them."""
    require(not (retrain and folder), "give --retrain or --models, not both")
    require(retrain or steps is None, "--steps is for training: add --retrain")
    require(
        retrain or not (scheduler or workers), "--scheduler and --workers are for training: add --retrain"
    )
    from semcom.io import shipped
    from semcom.io.claims import claiming
    from semcom.link.experiments.monte_carlo import check_per_distance
    from semcom.reports import telemetry, trials

    check_per_distance(per_distance)
    click.get_current_context().with_resource(claiming(telemetry.files(out), force))
    if retrain:
        require_torch()
        from semcom.parallel import Pool
        from semcom_train.link import catalogue

        folder = out / "models"
        jobs = catalogue.jobs(folder, seed, steps, device, force)
        with Pool(scheduler, workers) as pool:
            made = pool.map(catalogue.make_files, jobs)
            for index, files in output.bar(made, "training", len(jobs), unit="model"):
                catalogue.store(jobs[index], files)

    models = trials.load_models(folder or shipped.MODELS)
    plan = trials.plan(models, per_distance, seed)
    with closing(trials.run_all(plan.values())) as scored:
        results = dict(zip(plan, output.bar(scored, "scoring", len(plan), unit="run"), strict=True))
    page = telemetry.write(out, models, results, seed)
    if as_json:
        output.print_json({"report": str(page), "seed": seed, **telemetry.figures(results)})
        return
    for title, (headers, *rows) in telemetry.headline_tables(results).items():
        click.echo(f"{title}\n")
        output.print_table(rows, headers)
        click.echo()
    click.echo(f"Wrote {page}")
