"""Python, Java, Node.js and shell programs on the virtual clock. `../virtual-clock` runs this."""

import http.server
import json
import os
import shlex
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

HERE, WORK = Path(__file__).parent, Path(os.environ["WORK"])
JAVAS = {
    f"Java {version}": [os.environ[f"JAVA_{version}"], "-cp", WORK / "classes"]
    for version in (17, 25)
}
LAUNCHERS = {
    "Python": [sys.executable, HERE / "launcher.py"],
    "Node.js": ["node", HERE / "launcher.mjs"],
    "shell": ["bash", HERE / "launcher.sh"],
} | {name: [*java, "Launcher"] for name, java in JAVAS.items()}
WAITS = {
    "Python": [sys.executable, HERE / "waits.py"],
    "Node.js": ["node", HERE / "waits.mjs"],
} | {name: [*java, "Waits"] for name, java in JAVAS.items()}


def run_exec(*command, scenario=HERE / "two-hours.toml"):
    """Returns the command's output and the report."""
    report = WORK / "report.json"
    result = subprocess.run(
        [os.environ["MRSIM"], "exec", scenario, "--report", report, "--", *command],
        capture_output=True,
        text=True,
        check=False,
    )
    sys.stderr.write(result.stderr)
    return result, json.loads(report.read_text())


def run_python(source):
    result, report = run_exec(sys.executable, "-c", source)
    assert result.returncode == 0
    return report["elapsed_ms"]


class SlowResourceManager(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        time.sleep(0.5)
        body = b'{"application-id":"application_1_1","app":{"finalStatus":"KILLED"}}'
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        self.do_POST()


@pytest.fixture
def slow_server_url():
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), SlowResourceManager) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize("runtime", WAITS)
def test_each_kind_of_wait_ends_after_its_hour(runtime, tmp_path):
    (tmp_path / "s.toml").write_text('deadline = "1d"')
    result, _ = run_exec(*WAITS[runtime], scenario=tmp_path / "s.toml")
    assert result.returncode == 0 and result.stdout
    for line in result.stdout.splitlines():
        monotonic, wall = map(float, line.partition(": ")[2].split())
        assert (monotonic, wall) == pytest.approx((3600.002, 3600.002), abs=0.003), line


@pytest.mark.parametrize("runtime", LAUNCHERS)
def test_a_launcher_follows_a_two_hour_job_the_same_way_each_time(runtime):
    (first, report), (second, next_report) = (
        run_exec(*LAUNCHERS[runtime], "30", "1000") for _ in range(2)
    )
    poll_count, status, seconds = first.stdout.split()
    assert (poll_count, status, int(seconds) // 60) == ("241", "SUCCEEDED", 120)
    assert (second.stdout, next_report["hash"]) == (first.stdout, report["hash"])


@pytest.mark.parametrize("runtime", LAUNCHERS)
def test_a_one_hour_timeout_fires_after_one_hour(runtime):
    result, report = run_exec("timeout", "1h", *LAUNCHERS[runtime], "30", "1000")
    assert (result.returncode, report["elapsed_ms"] // 1000) == (124, 3600)


@pytest.mark.parametrize("runtime", LAUNCHERS)
def test_a_server_outside_the_tree_beats_a_timeout(runtime, slow_server_url):
    result, report = run_exec(
        "env", f"MRSIM_RM_URL={slow_server_url}", *LAUNCHERS[runtime], "0", "1"
    )
    assert result.stdout.startswith("1 KILLED")
    assert report["elapsed_ms"] > 1000


@pytest.mark.parametrize("clock", ["process_time", "monotonic"])
def test_a_child_that_computes_for_two_seconds_beats_a_timeout(clock):
    child = f"from time import {clock} as now\nend = now() + 2\nwhile now() < end: pass"
    command = [sys.executable, "-c", child]
    elapsed_ms = run_python(f"import subprocess; subprocess.run({command}, timeout=5, check=True)")
    assert elapsed_ms // 1000 == (2 if clock == "monotonic" else 0)


def test_python_threads_take_turns_while_time_stands_still():
    source = """if True:
        import threading
        done = []
        threading.Thread(target=lambda: done.extend(sum(range(99)) for _ in range(99999))).start()
        while len(done) < 99999: pass
    """
    assert run_python(source) == 0


def test_bytes_that_nagles_algorithm_holds_back_beat_a_timeout():
    source = """if True:
        import socket, threading
        server = socket.create_server(("127.0.0.1", 0))
        client = socket.create_connection(server.getsockname(), timeout=5)
        peer = server.accept()[0]
        def answer():
            while peer.recv(2, socket.MSG_WAITALL): peer.send(b"!")
        threading.Thread(target=answer, daemon=True).start()
        for _ in range(20):
            client.send(b"a"), client.send(b"b")
            assert client.recv(1) == b"!"
    """
    assert run_python(source) == 0


def test_a_timer_in_the_kernel_is_not_jumped_over():
    source = """if True:
        import os, select, time
        timer = os.timerfd_create(time.CLOCK_MONOTONIC)
        os.timerfd_settime(timer, flags=os.TFD_TIMER_ABSTIME, initial=time.monotonic() + 0.3)
        assert select.select([timer], [], [], 60)[0]
    """
    assert run_python(source) < 5000


@pytest.mark.parametrize("build_mode", ["exe", "pie"])
def test_a_go_program_runs_in_real_time_inside_a_virtual_tree(build_mode, tmp_path):
    source, program = tmp_path / "main.go", tmp_path / "sleeper"
    source.write_text('package main\nimport "time"\nfunc main() { time.Sleep(time.Second / 2) }')
    subprocess.run(["go", "build", f"-buildmode={build_mode}", "-o", program, source], check=True)
    step = f"timeout 60 {shlex.quote(str(program))}"
    result, report = run_exec("sh", "-c", f"{step} && {step} && sleep 1h")
    assert (result.returncode, report["elapsed_ms"] // 60_000) == (0, 60)
    assert result.stderr.count("cannot use the virtual clock") == 1
