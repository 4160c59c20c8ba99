"""Runs Hadoop's Java tools under `mrsim exec`, many of them in one JVM."""

import json
import os
import re
import select
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

MRSIM = os.environ["MRSIM"]
WORK = Path(os.environ["WORK"])
TIMEOUT_S = 300

# The child of `mrsim exec`. It prints the configuration directory and exits with the tool's status.
PLACEHOLDER_SCRIPT = 'echo "$HADOOP_CONF_DIR"; read -r status; exit "$status"'


@dataclass
class Result:
    """How a tool ended. `status` is None if it was still running when the cluster stopped."""

    status: int | None
    exception_class: str | None
    output: str

    def expect(self, *patterns: str, status: int = 0) -> Result:
        missing = [it for it in patterns if not re.search(it, self.output, re.MULTILINE)]
        if self.status != status or missing:
            raise AssertionError(f"exit status {self.status}, missing {missing}:\n{self.output}")
        return self

    def find_match(self, pattern: str) -> str:
        self.expect(pattern)
        return str(re.findall(pattern, self.output, re.MULTILINE)[0])


@dataclass
class Cluster:
    """A running `mrsim exec`. `report` is filled in when it has ended."""

    process: subprocess.Popen[str]
    conf_dir: str
    status: int | None = 0
    report: dict[str, Any] = field(default_factory=dict)


@contextmanager
def serve_scenario(scenario: Path, options: Sequence[str] = ()) -> Iterator[Cluster]:
    """Serves `scenario` to a program that exits with `Cluster.status` at the end of the block."""
    report = WORK / f"{scenario.stem}.exec.json"
    command = [MRSIM, "exec", str(scenario), "--report", str(report), "--trace"]
    # The shared JVM is not a child of `mrsim exec`, so it is not on the virtual clock.
    command += options or ["--time", "polls"]
    with (
        report.with_suffix(".log").open("w") as log,
        subprocess.Popen(
            [*command, "--", "sh", "-c", PLACEHOLDER_SCRIPT],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
        ) as process,
    ):
        assert process.stdout
        cluster = Cluster(process, process.stdout.readline().strip())
        if not cluster.conf_dir:
            raise AssertionError(f"mrsim did not start: {Path(log.name).read_text()}")
        yield cluster
        process.communicate(None if cluster.status is None else f"{cluster.status}\n")
    cluster.report = json.loads(report.read_text())


class ToolShell:
    """The shared JVM. It is restarted if a tool is still running when its cluster stops."""

    def __init__(self) -> None:
        self.run_count = 0
        self.jvm = self.start_jvm()

    @staticmethod
    def start_jvm() -> subprocess.Popen[str]:
        class_path = f"{os.environ['INTEROP_JAR']}:{os.environ['HADOOP_CP']}"
        command = ["java", "-cp", class_path, "mrsim.interop.ToolShell"]
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def run_tool(self, cluster: Cluster, tool: str, *arguments: str, user: str = "alice") -> Result:
        replies = self.jvm.stdout
        assert replies and self.jvm.stdin and cluster.process.stdout
        self.run_count += 1
        output = WORK / f"tool-{self.run_count}.log"
        request = [cluster.conf_dir, user, str(output), tool, *arguments]
        print(*request, sep="\t", file=self.jvm.stdin, flush=True)
        ready, _, _ = select.select([replies, cluster.process.stdout], [], [], TIMEOUT_S)
        if not ready:
            raise TimeoutError(f"{tool} did not exit within {TIMEOUT_S} s; see {output}")
        if replies not in ready:
            self.close()
            self.jvm = self.start_jvm()
            return Result(None, None, output.read_text())
        status, _, exception_class = replies.readline().strip().partition(" ")
        return Result(int(status), exception_class or None, output.read_text())

    def close(self) -> None:
        self.jvm.kill()
        self.jvm.communicate()
