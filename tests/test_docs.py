"""The docs name every command, option and setting, and their examples are valid."""

import re
import tomllib

import pytest
import typer.main

from tests.shop import TESTS
from tokokita_assets.alerts.delivery import check_targets
from tokokita_assets.cli.app import app
from tokokita_assets.layouts import Layout
from tokokita_assets.settings import Alerts, Cluster, Policy, Settings, Source

PROJECT = TESTS.parent
PAGES = {path.name: path.read_text() for path in (PROJECT / "README.md", *PROJECT.glob("docs/*.md"))}


def toml_blocks(page):
    return [tomllib.loads(block) for block in re.findall(r"```toml\n(.*?)```", PAGES[page], re.S)]


def test_every_command_and_option_is_documented():
    sections = dict(re.findall(r"## tokokita (\S+)\n(.*?)(?=\n## )", PAGES["commands.md"], re.S))
    commands = typer.main.get_command(app).commands
    assert sections.keys() == commands.keys()
    for name, command in commands.items():
        options = {
            option for parameter in command.params for option in parameter.opts if option.startswith("--")
        }
        assert [option for option in options - {"--home"} if option not in sections[name]] == []


@pytest.mark.parametrize("table", [Settings, Policy, Alerts, Source, Cluster, Layout])
def test_every_setting_is_documented(table):
    page = PAGES["layouts.md" if table is Layout else "settings.md"]
    assert [key for key in table.model_fields if not re.search(rf"[`\[\n]{key}\b", page)] == []


def test_the_documented_defaults_are_the_defaults():
    documented, actual = Settings.model_validate(toml_blocks("settings.md")[0]), Settings()
    assert documented.model_dump(exclude={"policy"}) == actual.model_dump(exclude={"policy"})
    assert all(
        documented.policy.of(stage).model_dump() == actual.policy.of(stage).model_dump()
        for stage in ("raw", "clean", "gold")
    )


@pytest.mark.parametrize("page", sorted(PAGES))
def test_examples_are_valid_and_links_lead_somewhere(page):
    for block in toml_blocks(page):
        check_targets(Settings.model_validate(block))
    folder = PROJECT if page == "README.md" else PROJECT / "docs"
    links = re.findall(r"\]\((?!https?:)([^)#]+)", PAGES[page])
    assert [link for link in links if not (folder / link).exists()] == []


def test_ci_runs_the_readmes_test_command():
    (command,) = re.findall(r"^.*pytest.*$", PAGES["README.md"], re.M)
    assert command in (PROJECT / ".ci/run").read_text()


def test_the_readmes_rows_give_its_gold(shop):
    export, gold = re.findall(r"```csv\n(.*?)```", PAGES["README.md"], re.S)
    shop.drop("Order.all.csv", export)
    assert shop.build() == {}
    assert list(shop.gold_files().values()) == [gold.encode()]


def test_the_path_through_the_code_names_what_is_there():
    places = re.findall(r"`(\w+/\w+\.py)`(?:, `(?:\w+\.)?(\w+)`)?", PAGES["code.md"])
    assert len(places) > 10
    for file, name in places:
        assert re.search(rf"(def|class) {name}", (PROJECT / "tokokita_assets" / file).read_text()), file
