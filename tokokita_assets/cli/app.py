"""The commands and their options. Each imports its work only when called, so that `--help` is instant."""

import gc
import os
import signal
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer(
    help="A nightly order pipeline: drop exports into a folder, and get a summary per city for each day.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

HomeOption = Annotated[
    Path | None,
    typer.Option("--home", metavar="DIR", help="The home folder. Default: TOKOKITA_HOME, else ./data."),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
FirstDay = Annotated[
    str | None, typer.Argument(metavar="[DAY]", help="A day as YYYY-MM-DD, a month as YYYY-MM, or yesterday.")
]
LastDay = Annotated[
    str | None, typer.Argument(metavar="[LAST_DAY]", help="The last day or month of a range.")
]


@app.command()
def demo(home: HomeOption = None) -> None:
    """Write a sample month into an empty home, and build it."""
    from tokokita_assets.cli.demo import run_demo

    raise typer.Exit(run_demo(home))


@app.command()
def run(
    day: FirstDay = None,
    last_day: LastDay = None,
    force: Annotated[bool, typer.Option("--force", help="Rebuild days that are up to date.")] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what would be built, and change nothing.")
    ] = False,
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Build the given days, or every day that is missing or out of date."""
    from tokokita_assets.cli.alerting import alerting_on_outage
    from tokokita_assets.cli.run import run_days

    with nullcontext() if dry_run else alerting_on_outage(home):
        exit_status = run_days(home, day, last_day, force=force, dry_run=dry_run, as_json=as_json)
    raise typer.Exit(exit_status)


@app.command()
def up(
    port: Annotated[int, typer.Option(min=1, max=65535, help="The UI's port on 127.0.0.1.")] = 3000,
    definitions: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, help="A Python file with definitions of your own."),
    ] = None,
    home: HomeOption = None,
) -> None:
    """Start Dagster's UI and daemon, with the schedule and the sensors on."""
    from tokokita_assets.cli.alerting import alerting_on_outage
    from tokokita_assets.cli.up import serve

    with alerting_on_outage(home):
        serve(home, port, definitions)


@app.command()
def status(as_json: JsonOption = False, home: HomeOption = None) -> None:
    """Show each day's state, gaps, unread files, pending alerts and durations."""
    from tokokita_assets.cli.status import show_status

    show_status(home, as_json=as_json)


@app.command()
def retract(
    file: Annotated[
        str, typer.Argument(metavar="FILE", help="The file's path, or its name within the inbox.")
    ],
    undo: Annotated[bool, typer.Option("--undo", help="Bring a retracted file back.")] = False,
    missing: Annotated[
        bool, typer.Option("--missing", help="Keep the file, and drop the orders that it no longer holds.")
    ] = False,
    home: HomeOption = None,
) -> None:
    """Withdraw a file's rows, and rebuild its days."""
    from tokokita_assets.cli.retract import retract_file

    if undo and missing:
        raise typer.BadParameter("give --undo or --missing, not both")
    raise typer.Exit(retract_file(home, file, "undo" if undo else "missing" if missing else "retract"))


@app.command("alert-test")
def alert_test(home: HomeOption = None) -> None:
    """Send a test alert, and say what each target answered."""
    from tokokita_assets.cli.alerting import send_test_alert

    raise typer.Exit(send_test_alert(home))


@app.command()
def report(
    day: FirstDay = None,
    last_day: LastDay = None,
    out: Annotated[
        Path | None, typer.Option(dir_okay=False, help="Default: report.html in the home.")
    ] = None,
    home: HomeOption = None,
) -> None:
    """Write a report as one HTML file. With no days, it shows the last 30."""
    from tokokita_assets.cli.questions import report_days

    report_days(home, day, last_day, out)


@app.command()
def explain(
    subject: Annotated[
        str, typer.Argument(metavar="DAY|ORDER_ID", help="A day, a month, yesterday, or an order's id.")
    ],
    last_day: LastDay = None,
    home: HomeOption = None,
) -> None:
    """Show how a day's figure came about and why it changed, or what became of an order."""
    from tokokita_assets.cli.explain import explain

    explain(home, subject, last_day)


@app.command()
def export(
    out: Annotated[Path, typer.Option(dir_okay=False, help="A name that ends in .xlsx, .csv or .parquet.")],
    day: FirstDay = None,
    last_day: LastDay = None,
    home: HomeOption = None,
) -> None:
    """Write a period's workbook, or its valid lines. With no days, it covers all of them."""
    from tokokita_assets.cli.questions import export_days

    export_days(home, day, last_day, out)


@app.command()
def worker(
    concurrency: Annotated[int, typer.Option(min=1, help="How many runs to execute at once.")] = 2,
    home: HomeOption = None,
) -> None:
    """Execute runs for a cluster, as a Celery worker."""
    from tokokita_assets.cli.worker import work

    raise typer.Exit(work(home, concurrency))


def main() -> None:
    os.umask(0o077)  # What the shop sells, and for how much, is the owner's alone.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    gc.set_threshold(100_000)  # Importing Dagster would otherwise spend a fifth of its time collecting.
    try:
        app(prog_name="tokokita")
    except Exception as error:
        from tokokita_assets.cli.lines import say
        from tokokita_assets.errors import PipelineError, fault_of

        if not isinstance(error, PipelineError) and fault_of(error).code == "bug":
            raise
        say(f"error: {fault_of(error)}")
        sys.exit(error.exit_status if isinstance(error, PipelineError) else 1)
    finally:
        gc.freeze()  # Nor is there any point in collecting on the way out.
