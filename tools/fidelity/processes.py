"""Project paths, and the child processes of the comparison."""

import functools
import json
import os
import shutil
import subprocess
import threading
from pathlib import Path
from typing import Any

type Json = dict[str, Any]

ROOT = Path(__file__).resolve().parents[2]
FIXTURES = ROOT / "fixtures/hadoop"
CACHE = ROOT / "target/hadoop"
TIMEOUT_S = 1200


def create_work_directory(name: str) -> Path:
    """Creates an empty directory that is kept until the next run."""
    directory = CACHE / "work" / name
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir(parents=True)
    return directory


def build_java_command(
    class_path_variable: str, temp_directory: Path, *arguments: str | Path
) -> list[str]:
    """Returns the command for a JVM that sends no DNS queries."""
    return [
        f"{os.environ['JAVA_HOME']}/bin/java",
        f"-Djdk.net.hosts.file={CACHE}/hosts",
        f"-Djava.io.tmpdir={temp_directory}",
        *("-Duser.language=en", "-Duser.country=US"),
        *("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData"),
        *("-cp", os.environ[class_path_variable]),
        *map(str, arguments),
    ]


@functools.cache
def get_mrsim_binary(profile: str = "dev") -> str:
    if binary := os.environ.get("MRSIM"):
        return binary
    subprocess.run(["cargo", "build", "--locked", "--profile", profile], cwd=ROOT, check=True)
    target = ROOT / os.environ.get("CARGO_TARGET_DIR", "target")
    return str(target / ("debug" if profile == "dev" else profile) / "mrsim")


class LineProcess:
    """A child process with a line protocol on standard input and output."""

    def __init__(self, command: list[str], log: Path) -> None:
        self.log = log
        with log.open("w") as log_file:
            self.process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log_file,
                text=True,
                cwd=log.parent,
            )

    def write_line(self, line: str) -> None:
        assert self.process.stdin
        print(line, file=self.process.stdin, flush=True)

    def read_line(self) -> str:
        assert self.process.stdout
        watchdog = threading.Timer(TIMEOUT_S, self.process.terminate)
        watchdog.daemon = True
        watchdog.start()
        line: str = self.process.stdout.readline()
        watchdog.cancel()
        if not line:
            raise SystemExit(f"no reply: the process exited or timed out; see {self.log}")
        return line.rstrip("\n")

    def send_request(self, request: Json) -> Json:
        self.write_line(json.dumps(request))
        return dict(json.loads(self.read_line()))

    def close(self) -> None:
        self.process.terminate()
        self.process.wait(TIMEOUT_S)


class Cluster(LineProcess):
    """tools/minicluster or `mrsim serve`. The constructor waits until it is ready."""

    def __init__(self, command: list[str], log: Path) -> None:
        super().__init__(command, log)
        self.env: dict[str, str] = json.loads(self.read_line())
