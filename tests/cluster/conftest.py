"""PostgreSQL, Redis and an S3 server, each started on loopback for one test."""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.servers import TOKEN, accepts, free_port
from tests.shop import wait_until
from tokokita_assets.timeouts.group import GuardedProcess


def program(name):
    debian = os.pathsep.join(map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)))
    return shutil.which(name, path=debian) or shutil.which(name) or pytest.skip(f"{name} is not installed")


@contextmanager
def serving(command, port, **options):
    server = GuardedProcess(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options)
    try:
        wait_until(lambda: accepts(port), 60, command[0])
        yield server
    finally:
        server.process.terminate()
        with suppress(subprocess.TimeoutExpired):
            server.process.wait(10)
        server.kill()


@pytest.fixture
def postgres_url():
    pytest.importorskip("dagster_postgres")
    port, folder = free_port(), Path(tempfile.mkdtemp())
    as_user = {"cwd": folder} | ({"user": "nobody"} if os.geteuid() == 0 else {})  # PostgreSQL refuses root.
    try:
        (folder / "password").write_text(TOKEN)
        (folder / "password").chmod(0o644)
        if "user" in as_user:
            shutil.chown(folder, "nobody")
        initdb = [
            program("initdb"),
            "-D",
            "data",
            "-U",
            "toko",
            "--pwfile=password",
            "-A",
            "scram-sha-256",
            "-E",
            "UTF8",
            "-N",
        ]
        subprocess.run(initdb, check=True, capture_output=True, **as_user)
        with serving(
            [program("postgres"), "-D", "data", "-h", "127.0.0.1", "-p", str(port), "-k", ""], port, **as_user
        ):
            wait_until(
                lambda: (
                    not subprocess.run(
                        [program("pg_isready"), "-qh", "127.0.0.1", "-p", str(port)]
                    ).returncode
                )
            )
            yield f"postgresql://toko:{TOKEN}@127.0.0.1:{port}/postgres"
    finally:
        shutil.rmtree(folder)


@pytest.fixture
def redis(tmp_path):
    """Its `url`, and `away()` for a restart that loses all it held."""
    pytest.importorskip("dagster_celery")
    port = free_port()
    command = [
        program("redis-server"),
        "--bind",
        "127.0.0.1",
        "--port",
        str(port),
        "--save",
        "",
        "--requirepass",
        TOKEN,
    ]
    with ExitStack() as running:

        @contextmanager
        def away():
            running.close()
            yield
            running.enter_context(serving(command, port, cwd=tmp_path))

        running.enter_context(serving(command, port, cwd=tmp_path))
        yield SimpleNamespace(url=f"redis://:{TOKEN}@127.0.0.1:{port}/0", away=away)


@pytest.fixture
def s3_port():
    pytest.importorskip("s3fs")
    pytest.importorskip("moto")
    port = free_port()
    with serving([sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)], port):
        yield port
