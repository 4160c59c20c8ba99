"""A `cluster` fixture: one `mrsim serve` for the session, reset before each test.

Copy this file beside your tests. It finds the binary in $MRSIM, or else on PATH.
"""

import json
import os
import subprocess
import urllib.error
import urllib.request
from collections.abc import Iterator
from typing import Any

import pytest


class Cluster:
    """A served cluster. `env` holds the variables that point a client at it."""

    def __init__(self, env: dict[str, str]) -> None:
        self.env = env
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def control(self, method: str, path: str, body: object = None) -> Any:  # noqa: ANN401
        """Sends a request to the control API."""
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(self.env["MRSIM_CONTROL_URL"] + path, data, method=method)
        try:
            with self._opener.open(request) as reply:
                return json.loads(reply.read() or "null")
        except urllib.error.HTTPError as error:
            raise ValueError(error.read().decode()) from None

    def add_file(self, path: str, **keys: object) -> None:
        self.control("POST", "/files", {"path": path, **keys})

    def add_fault(self, **keys: object) -> None:
        self.control("POST", "/faults", keys)

    def next_job(self, **behavior: object) -> None:
        self.control("POST", "/next-job", behavior)

    def run(self, *command: str) -> int:
        """Runs a program on the cluster's clock, and returns its exit status."""
        return subprocess.run(command, env={**os.environ, **self.env}, check=False).returncode

    def violations(self, exit_status: int) -> list[str]:
        """Returns the invariants that are violated if the program exits with this status."""
        verdict = self.control("GET", f"/verdict?exit={exit_status}")
        return [violation["invariant"] for violation in verdict["violations"]]


@pytest.fixture(scope="session")
def served_cluster() -> Iterator[Cluster]:
    command = [os.environ.get("MRSIM", "mrsim"), "serve", "--time", "virtual"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout is not None
            yield Cluster(json.loads(server.stdout.readline()))
        finally:
            server.terminate()


@pytest.fixture
def cluster(served_cluster: Cluster) -> Cluster:
    served_cluster.control("POST", "/reset")
    return served_cluster
