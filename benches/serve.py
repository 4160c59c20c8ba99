#!/usr/bin/env python3
"""Measures `mrsim serve` through its sockets. See docs/performance.md."""

import argparse
import contextlib
import json
import os
import re
import statistics
import subprocess
import threading
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

ROOT = Path(__file__).resolve().parent.parent
CLIENT_COUNT = 200
MEGABYTE = os.urandom(1_000_000)


class Server:
    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        assert process.stdout is not None
        self.pid = process.pid
        self.env: dict[str, str] = json.loads(process.stdout.readline())

    def connect(self, variable: str) -> HTTPConnection:
        return HTTPConnection(urlsplit(self.env[variable]).netloc)

    def read_peak_megabytes(self) -> float:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(re.findall(r"VmHWM:\s+(\d+)", status)[0]) / 1024


@contextlib.contextmanager
def start_server(mrsim: str, *options: str) -> Iterator[Server]:
    with subprocess.Popen([mrsim, "serve", *options], stdout=subprocess.PIPE) as process:
        try:
            yield Server(process)
        finally:
            process.terminate()


def send_request(
    connection: HTTPConnection, method: str, path: str, body: bytes | Iterable[bytes] = b""
) -> bytes:
    # A server that refuses an upload may stop reading it; its response gives the reason.
    with contextlib.suppress(BrokenPipeError, ConnectionResetError):
        connection.request(method, path, body, {"Content-Type": "application/json"})
    reply = connection.getresponse()
    content = reply.read()
    if reply.status >= 400:
        raise RuntimeError(f"{reply.status} {content.decode()}")
    return content


def upload(webhdfs: HTTPConnection, path: str, body: bytes | Iterable[bytes]) -> None:
    first = send_request(
        webhdfs, "PUT", f"/webhdfs/v1{path}?op=CREATE&user.name=alice&noredirect=true"
    )
    location = urlsplit(json.loads(first)["Location"])
    send_request(webhdfs, "PUT", f"{location.path}?{location.query}", body)


def measure_startup(mrsim: str) -> None:
    times, peaks = [], []
    for _ in range(21):
        start = time.perf_counter()
        with start_server(mrsim) as server:
            times.append(time.perf_counter() - start)
            peaks.append(server.read_peak_megabytes())
    print(f"ready: {statistics.median(times) * 1000:.1f} ms, {max(peaks):.1f} MB")


def run_application(server: Server, number: int, all_connected: threading.Barrier) -> None:
    """Writes a file, reads it back, and runs an application to completion."""
    webhdfs, rm = server.connect("MRSIM_WEBHDFS_URL"), server.connect("MRSIM_RM_URL")
    webhdfs.connect()
    rm.connect()
    all_connected.wait()
    upload(webhdfs, f"/in/{number}", MEGABYTE[:number])
    read = send_request(
        webhdfs, "GET", f"/webhdfs/v1/in/{number}?op=OPEN&user.name=alice&noredirect=true"
    )
    location = urlsplit(json.loads(read)["Location"])
    if send_request(webhdfs, "GET", f"{location.path}?{location.query}") != MEGABYTE[:number]:
        raise RuntimeError(f"client {number} read different bytes than it wrote")

    apps, user = "/ws/v1/cluster/apps", "?user.name=alice"
    application = json.loads(send_request(rm, "POST", f"{apps}/new-application{user}"))[
        "application-id"
    ]
    context = {
        "application-id": application,
        "application-name": f"client-{number}",
        "resource": {"memory": 1024, "vCores": 1},
        "am-container-spec": {"commands": {"command": "true"}},
    }
    send_request(rm, "POST", apps + user, json.dumps(context).encode())
    status = "UNDEFINED"
    while status == "UNDEFINED":
        status = json.loads(send_request(rm, "GET", f"{apps}/{application}{user}"))["app"][
            "finalStatus"
        ]
    if status != "SUCCEEDED":
        raise RuntimeError(f"{application} ended as {status}")


def measure_clients_and_reset(mrsim: str) -> None:
    with start_server(mrsim) as server, ThreadPoolExecutor(CLIENT_COUNT) as pool:
        start, barrier = time.perf_counter(), threading.Barrier(CLIENT_COUNT)
        list(pool.map(lambda number: run_application(server, number, barrier), range(CLIENT_COUNT)))
        print(f"{CLIENT_COUNT} clients at once: no error, {time.perf_counter() - start:.2f} s")

        control, times = server.connect("MRSIM_CONTROL_URL"), []
        for _ in range(201):
            run_application(server, 1000, threading.Barrier(1))
            start = time.perf_counter()
            send_request(control, "POST", "/reset")
            times.append(time.perf_counter() - start)
        print(f"reset after one application, over HTTP: {statistics.median(times) * 1000:.2f} ms")


def measure_large_upload(mrsim: str) -> None:
    with start_server(mrsim) as server:
        start = time.perf_counter()
        upload(server.connect("MRSIM_WEBHDFS_URL"), "/large", [MEGABYTE] * 1000)
        seconds = time.perf_counter() - start
        print(f"1 GB upload: {seconds:.2f} s, {server.read_peak_megabytes():,.0f} MB")
    with start_server(mrsim, "--memory-limit", "256MiB") as server:
        try:
            upload(server.connect("MRSIM_WEBHDFS_URL"), "/large", [MEGABYTE] * 1000)
        except RuntimeError as error:
            print(f"the same, limited to 256 MiB: {server.read_peak_megabytes():,.0f} MB, {error}")
        else:
            raise SystemExit("an upload past the limit was not refused")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mrsim", default=str(ROOT / "target/release/mrsim"))
    mrsim = parser.parse_args().mrsim
    measure_startup(mrsim)
    measure_clients_and_reset(mrsim)
    measure_large_upload(mrsim)


if __name__ == "__main__":
    main()
