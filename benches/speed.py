#!/usr/bin/env python3
"""Measures the release binary side by side with Hadoop's own client. See docs/performance.md."""

import argparse
import json
import os
import re
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
TYPICAL = ROOT / "fixtures/typical.json"


@dataclass
class Cost:
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds * 1000:,.1f} ms, {self.megabytes:,.1f} MB"


def measure_seconds(command: list[object], repeat_count: int) -> float:
    """The median wall time of a command that must succeed."""
    times = []
    for _ in range(repeat_count):
        start = time.perf_counter()
        subprocess.run([str(word) for word in command], check=True, capture_output=True)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def measure_peak_megabytes(command: list[object]) -> float:
    """A child inherits its parent's peak memory, so the small `time` process is the parent."""
    arguments = ["/usr/bin/time", "-f", "%M", *map(str, command)]
    measured = subprocess.run(arguments, check=True, capture_output=True, text=True)
    return int(measured.stderr.split()[-1]) / 1024


def measure_cost(*command: object, repeat_count: int = 7) -> Cost:
    return Cost(measure_seconds(list(command), repeat_count), measure_peak_megabytes(list(command)))


def run_baseline(recorder: str, *arguments: str) -> str:
    result = subprocess.run([recorder, *arguments], check=True, capture_output=True, text=True)
    return result.stdout + result.stderr


def extract_numbers(pattern: str, text: str) -> list[float]:
    found = [float(number) for number in re.findall(pattern, text)]
    if not found:
        raise SystemExit(f"nothing matches {pattern!r} in:\n{text}")
    return found


def create_many_files_scenario(count: int) -> dict[str, Any]:
    """The typical job over the input of the recorder's large benchmark."""
    scenario: dict[str, Any] = json.loads(TYPICAL.read_text())
    files = {"path": "/data/in/part-{n}", "count": count, "size": 50_000}
    scenario["files"] = [{**files, "hosts": [["h1", "h2", "h3"]]}]
    scenario["jobs"][0]["inputs"] = ["/data/in"]
    return scenario


def create_many_jobs_scenario(count: int) -> dict[str, Any]:
    scenario: dict[str, Any] = json.loads(TYPICAL.read_text())
    job = scenario["jobs"][0]
    scenario["jobs"] = [{**job, "name": f"job-{n}", "output": f"/out/{n}"} for n in range(count)]
    return scenario


class Benchmark:
    def __init__(self, mrsim: str, work_directory: Path) -> None:
        self.mrsim, self.work_directory = mrsim, work_directory

    def measure_run(self, scenario: dict[str, Any], *options: str) -> Cost:
        path = self.work_directory / "scenario.json"
        path.write_text(json.dumps(scenario))
        return measure_cost(self.mrsim, "run", "--quiet", path, *options)

    def build_sweep_command(self, seeds: int, threads: int) -> list[object]:
        search = ["--seeds", seeds, "--faults", "none", "--threads", threads]
        return [self.mrsim, "explore", TYPICAL, *search, "--out", self.work_directory]

    def compare_with_warm_hadoop(self, recorder: str, seconds: int) -> None:
        output = run_baseline(recorder, "--bench", str(seconds))
        baseline = statistics.median(extract_numbers(r"round \d: ([\d.]+) submissions/s", output))
        seeds = 30_000
        one, two = (
            seeds / measure_seconds(self.build_sweep_command(seeds, threads), 3)
            for threads in (1, 2)
        )
        print(f"whole runs: {one:,.0f}/s; Hadoop {baseline:,.0f}/s: {one / baseline:.1f} times")
        print(f"two threads: {two:,.0f}/s, {two / one:.2f} times one")

        [baseline] = extract_numbers(r"set-up excluded: ([\d.]+) s", output)
        scenario = create_many_files_scenario(100_000)
        whole = self.measure_run(scenario, "--submit-only")
        # Hadoop's figure excludes creating the files, so subtract the time of a one-file job.
        scenario["jobs"][0]["inputs"] = ["/data/in/part-00000"]
        ours = whole.seconds - self.measure_run(scenario, "--submit-only").seconds
        print(
            f"submitting 100,000 files: {ours * 1000:.0f} ms; Hadoop {baseline} s: "
            f"{baseline / ours:.1f} times; with start and set-up: {whole}"
        )

    def compare_with_cold_hadoop(self, recorder: str) -> None:
        output = "".join(run_baseline(recorder, "--cold") for _ in range(3))
        baseline = Cost(
            statistics.median(extract_numbers(r"wall ([\d.]+) s", output)),
            statistics.median(extract_numbers(r"peak RSS (\d+) KB", output)) / 1024,
        )
        ours = measure_cost(self.mrsim, "run", ROOT / "fixtures/wordcount.toml", repeat_count=101)
        ratio = baseline.seconds / ours.seconds
        print(f"cold word count: {ours}; Hadoop {baseline}: {ratio:,.0f} times")

    def measure_scaling(self) -> None:
        for unit, create_scenario, size in [
            ("files", create_many_files_scenario, 100_000),
            ("jobs", create_many_jobs_scenario, 10_000),
        ]:
            small, large = (
                self.measure_run(create_scenario(size // 10)),
                self.measure_run(create_scenario(size)),
            )
            print(
                f"{size:,} {unit} to the end: {large}; a tenth: {small}; "
                f"{large.seconds / small.seconds:.1f} times the time, "
                f"{large.megabytes / small.megabytes:.1f} times the memory"
            )
        few, many = (
            measure_peak_megabytes(self.build_sweep_command(seeds, 2))
            for seeds in (10_000, 1_000_000)
        )
        print(f"memory over seeds: {few:.1f} MB for 10,000, {many:.1f} MB for 1,000,000")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mrsim", default=str(ROOT / "target/release/mrsim"))
    parser.add_argument(
        "--recorder", default=str(ROOT / "ci/baseline"), help="runs Hadoop's client"
    )
    parser.add_argument("--seconds", type=int, default=12, help="for each of Hadoop's rounds")
    arguments = parser.parse_args()
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.2f}")
    with tempfile.TemporaryDirectory() as work_directory:
        benchmark = Benchmark(arguments.mrsim, Path(work_directory))
        benchmark.compare_with_warm_hadoop(arguments.recorder, arguments.seconds)
        benchmark.compare_with_cold_hadoop(arguments.recorder)
        benchmark.measure_scaling()


if __name__ == "__main__":
    main()
