"""`tokokita demo`: deliver an invented shop's month to an empty home, and build it."""

import io
import json
import os
import shlex
from collections.abc import Mapping
from contextlib import redirect_stdout
from pathlib import Path

from tokokita_assets.cli.arguments import open_home
from tokokita_assets.cli.demo_shop import (
    LATER_EXPORT,
    MONTH,
    RESTATED_DAY,
    SKUS,
    SOURCE_NAMES,
    SampleFile,
    sample_files,
)
from tokokita_assets.cli.lines import say
from tokokita_assets.cli.run import Command
from tokokita_assets.errors import usage_error
from tokokita_assets.lake.files import replace_file
from tokokita_assets.lake.home import Home
from tokokita_assets.report.freshness import WRITE_REPORT
from tokokita_assets.settings import Settings
from tokokita_assets.timeouts import WorkerPair


def run_demo(folder: Path | None) -> int:
    home, settings = open_home(folder, must_exist=False)
    files = sample_files()
    present = {str(path.relative_to(home.inbox)): path for path in home.inbox.rglob("*") if path.is_file()}
    is_demo = bool(present) and all(
        name in files and path.read_bytes() == files[name].content for name, path in present.items()
    )
    if not is_demo and (present or home.index_file.exists()):
        cause = "the demo needs an empty home, so that its orders never mix with real ones"
        raise usage_error(cause, "choose another folder with --home", str(home.root))
    _add_settings(home, settings)
    missing = {name: file for name, file in files.items() if name not in present}

    with WorkerPair() as worker:
        if later := missing.pop(LATER_EXPORT, None):
            _deliver(home, settings, missing)
            with redirect_stdout(io.StringIO()):  # The day's line comes below, with what restated it.
                if status := Command(home, home.load_settings(), worker).run([RESTATED_DAY]):
                    return status
            missing = {LATER_EXPORT: later}
        _deliver(home, settings, missing)
        if status := Command(home, home.load_settings(), worker).run(None):
            return status
        worker.call(WRITE_REPORT, home, timeout_s=120)
    at_home = f"--home {shlex.quote(str(home.root))}"
    say(f"\nThe summaries are in {home.root / 'gold'}, and a report is at {home.report_file}.")
    say(f"Why a day changed:    tokokita explain {RESTATED_DAY} {at_home}")
    say(f"The month's workbook: tokokita export {RESTATED_DAY:%Y-%m} --out november.xlsx {at_home}")
    say(f"For Dagster's UI:     tokokita up {at_home}")
    return 0


def _deliver(home: Home, settings: Settings, files: Mapping[str, SampleFile]) -> None:
    """When a file was saved decides how far it reaches."""
    for name, (content, saved_at) in files.items():
        replace_file(home.inbox / name, content)
        moment = saved_at.replace(tzinfo=settings.zone).timestamp()
        os.utime(home.inbox / name, (moment, moment))


def _add_settings(home: Home, settings: Settings) -> None:
    """Settings that are there already stay as they are."""
    tables = [
        f"[sources.{source}]\nname = {json.dumps(name)}\nuntil = {MONTH[-1]}  # so that it is never late\n"
        for source, name in SOURCE_NAMES.items()
        if source not in settings.sources
    ]
    if "products" not in settings.model_fields_set:
        aliases = "".join(f"{json.dumps(product)} = {json.dumps(sku)}\n" for product, sku in SKUS.items())
        tables.append(f"[products]  # the shop's own files have no SKU column\n{aliases}")
    if tables:
        earlier = [home.settings_file.read_text("utf-8")] if home.settings_file.exists() else []
        replace_file(home.settings_file, "\n".join([*earlier, *tables]).encode())
