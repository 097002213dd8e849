"""PostgreSQL and an S3 server, on loopback, for as long as a test needs them. `.ci/install-servers` installs both."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx
import psutil
import psycopg
import pytest

ROOT = Path(__file__).parents[3]
WEED = shutil.which("weed") or shutil.which("weed", path=ROOT / "build/servers/bin")
needs_s3 = pytest.mark.skipif(not WEED, reason="SeaweedFS is not installed; .ci/install-servers installs it")


def eventually(condition, seconds=120, ignoring=()):
    """The first true value of `condition()`. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while True:
        with suppress(*ignoring):
            if value := condition():
                return value
        assert time.monotonic() < deadline, f"waited in vain for {condition.__code__}"
        time.sleep(0.03)


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def kill_with_descendants(process):
    family = []
    with suppress(psutil.NoSuchProcess):
        process.send_signal(signal.SIGSTOP)
        family = psutil.Process(process.pid).children(recursive=True)
    process.kill()
    for member in family:
        with suppress(psutil.NoSuchProcess):
            member.kill()
    process.wait()


class Postgres:
    def __init__(self, programs, folder):
        self._programs, self._folder = programs, folder
        self._options = {"cwd": folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        if os.geteuid() == 0:  # It refuses to run as root.
            shutil.chown(folder, "nobody")
            self._options["user"] = "nobody"
        (self._port,) = free_ports(1)
        self._url = f"postgresql://fatbit@127.0.0.1:{self._port}/postgres"
        initdb = [programs / "initdb", "--no-sync", "--auth=trust", "--username=fatbit", "--encoding=UTF8", "data"]
        subprocess.run(initdb, check=True, **self._options)
        self.start()

    def start(self):
        command = [self._programs / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", str(self._port), "-k", ""]
        self._process = subprocess.Popen(command, **self._options)

        def answers():
            if self._process.poll() is not None:  # The last one's processes had not quite gone.
                self._process = subprocess.Popen(command, **self._options)
            return self._run("SELECT 1")

        eventually(answers, ignoring=[psycopg.OperationalError])

    def kill(self):
        kill_with_descendants(self._process)

    def stop(self):
        self._process.send_signal(signal.SIGQUIT)
        self._process.wait()

    def emptied(self):
        """The URL of its database, with nothing in it."""
        self._run("DROP SCHEMA IF EXISTS dbos, public CASCADE; CREATE SCHEMA public")
        return self._url

    def _run(self, statement):
        with psycopg.connect(self._url, autocommit=True) as connection:
            return connection.execute(statement)


@contextmanager
def postgres_server():
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not initdb:
        pytest.skip("PostgreSQL is not installed; .ci/install-servers installs it")
    with tempfile.TemporaryDirectory() as folder:
        server = Postgres(Path(initdb).parent, folder)
        try:
            yield server
        finally:
            server.stop()


@contextmanager
def s3_server():
    """Sets the environment so that `s3://` means this server. Writes in its first 15 s may have to wait."""
    names = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    key, secret, endpoint = "fatbit", secrets.token_hex(16), f"http://127.0.0.1:{ports['s3.port']}"
    environment = {
        "AWS_ACCESS_KEY_ID": key,
        "AWS_SECRET_ACCESS_KEY": secret,
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "no_proxy": "127.0.0.1",
    }
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        for name, value in environment.items():
            patch.setenv(name, value)
        command = [WEED, "server", "-s3", "-ip=127.0.0.1", f"-dir={folder}", "-master.peers=none"]
        command += ["-master.telemetry=false", "-master.volumeSizeLimitMB=64", "-volume.max=32", "-s3.port.iceberg=0"]
        command += [f"-{part}.localSocket={folder}/{part}.sock" for part in ("filer", "s3")]
        command += [f"-{name}={port}" for name, port in ports.items()]
        process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        try:
            eventually(lambda: httpx.get(f"{endpoint}/healthz").is_success, ignoring=[httpx.TransportError])
            yield
        finally:
            kill_with_descendants(process)
            for part in ("master", "volume", "filer", "s3"):  # No option moves these.
                Path(f"/tmp/seaweedfs-{part}-grpc-{ports[f'{part}.port.grpc']}.sock").unlink(missing_ok=True)
