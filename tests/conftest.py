import os
import signal

import hypothesis
import pytest

from tests.browser import page  # noqa: F401
from tests.daemon import Daemon
from tests.dagster_runs import Runs
from tests.servers import MailServer, Webhook
from tests.shop import Shop
from tokokita_assets.defs.instance import open_instance
from tokokita_assets.timeouts import WorkerPair

hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=150
)
hypothesis.settings.load_profile("seeded")
# A shell's background job ignores Ctrl-C, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def own_environment():
    """No test sees the developer's own home, instance, alert targets or cloud credentials."""
    saved = dict(os.environ)
    for name in saved:
        if name.startswith(("TOKOKITA_", "DAGSTER_", "AWS_")) or name.lower().endswith("_proxy"):
            del os.environ[name]
    os.environ |= {"DAGSTER_DISABLE_TELEMETRY": "1", "AWS_EC2_METADATA_DISABLED": "true"}
    yield
    os.environ.clear()
    os.environ.update(saved)


@pytest.fixture
def shop(tmp_path):
    return Shop(tmp_path / "home")


@pytest.fixture
def webhook():
    with Webhook() as server:
        yield server


@pytest.fixture
def mail():
    with MailServer() as server:
        yield server


@pytest.fixture(scope="session")
def warm_workers():
    with WorkerPair() as workers:
        yield workers


@pytest.fixture
def runs(shop, warm_workers):
    with open_instance(shop.home, shop.home.load_settings()) as instance:
        yield Runs(shop, instance, warm_workers)


@pytest.fixture
def faulty_runs(runs):
    """Its worker starts late, and so sees what `shop.inject` has set by then."""
    with WorkerPair() as runs.workers:
        yield runs


@pytest.fixture
def up(shop):
    daemon = Daemon(shop)
    yield daemon
    daemon.stop()
