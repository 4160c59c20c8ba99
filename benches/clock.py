#!/usr/bin/env python3
"""Measures the virtual clock: its cost and its determinism. See docs/virtual-time.md."""

import argparse
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PROGRAMS = ROOT / "tests/interop/clock"
SCENARIO = PROGRAMS / "two-hours.toml"
POLL_COUNT = "241"
JUMP_COUNT = 20_000

SLEEPER = """
public class Sleeper {
  public static void main(String[] arguments) throws Exception {
    for (int count = Integer.parseInt(arguments[0]); count > 0; count--) Thread.sleep(1000);
  }
}
"""
PYTHON_SLEEPER = "import sys, time\nfor _ in range(int(sys.argv[1])): time.sleep(1)"
COMPUTATION = "import json, time\nfor i in range(300_000): json.dumps([i, i % 99 or time.time()])"

type Command = Sequence[str | Path]


def measure_once(command: Command) -> tuple[float, float]:
    """Returns the wall time, and the CPU time of all processes, in seconds."""
    start, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
    wall, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    return wall, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def compare(baseline: Command, command: Command, round_count: int) -> list[tuple[float, float]]:
    """Alternates the two. Returns the pair of median wall times, and the pair of CPU times."""
    rounds = [(measure_once(baseline), measure_once(command)) for _ in range(round_count)]
    first, second = zip(*rounds, strict=True)
    return [
        (statistics.median(it[kind] for it in first), statistics.median(it[kind] for it in second))
        for kind in range(2)
    ]


def print_ratios(name: str, times: list[tuple[float, float]]) -> None:
    wall, cpu = (
        f"{first:.3f} s to {second:.3f} s, {second / first:.2f}x" for first, second in times
    )
    print(f"  {name}: wall {wall}; CPU {cpu}", flush=True)


def count_hashes(command: Command, report: Path, run_count: int) -> Counter[str]:
    def run_command() -> str:
        measure_once(command)
        return str(json.loads(report.read_text())["hash"])

    spin = [sys.executable, "-c", "while True: pass"]
    spinners = [subprocess.Popen(spin) for _ in range(os.process_cpu_count() or 1)]
    try:
        return Counter(run_command() for _ in range(run_count))
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.wait()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mrsim", default=str(ROOT / "target/release/mrsim"))
    parser.add_argument("--java", action="append", help="a `java` to measure; may be repeated")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument(
        "--driver", metavar="CLASS_PATH", help="Hadoop's client and mrsim.interop.WordCountDriver"
    )
    parser.add_argument("parts", nargs="+", choices=["launchers", "jumps", "overhead", "hashes"])
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        run_parts(args, Path(directory))


def run_parts(args: argparse.Namespace, work: Path) -> None:
    (work / "Sleeper.java").write_text(SLEEPER)
    sources = [work / "Sleeper.java", PROGRAMS / "Launcher.java"]
    subprocess.run(["javac", "--release", "17", "-d", work, *sources], check=True)
    javas: dict[str, Command] = {java: [java, "-cp", work] for java in args.java or ["java"]}
    launchers: dict[str, Command] = {
        "Python": [sys.executable, PROGRAMS / "launcher.py"],
        "Node.js": ["node", PROGRAMS / "launcher.mjs"],
        "shell": ["bash", PROGRAMS / "launcher.sh"],
    }
    launchers |= {name: [*java, "Launcher"] for name, java in javas.items()}
    (work / "job.toml").write_text('files = [{ path = "/in/part-0", size = "300MiB" }]')
    script = 'exec java -cp "$HADOOP_CONF_DIR:$0" mrsim.interop.WordCountDriver /in /out'
    driver = ["sh", "-c", script, args.driver]

    def build_exec(command: Command, *options: str | Path, scenario: Path = SCENARIO) -> Command:
        return [args.mrsim, "exec", scenario, *options, "--", *command]

    if "launchers" in args.parts:
        print(f"{POLL_COUNT} polls, with no sleeps and with 30 s between them")
        for name, launcher in launchers.items():
            eager, sleeping = (build_exec([*launcher, it, POLL_COUNT]) for it in ("0", "30"))
            print_ratios(name, compare(eager, sleeping, args.rounds))
    if "jumps" in args.parts:
        print(f"one jump, from {JUMP_COUNT} sleeps")
        sleepers: dict[str, Command] = {"Python": [sys.executable, "-c", PYTHON_SLEEPER]}
        sleepers |= {name: [*java, "Sleeper"] for name, java in javas.items()}
        for name, sleeper in sleepers.items():
            none, many = (build_exec([*sleeper, str(count)]) for count in (0, JUMP_COUNT))
            times = compare(none, many, args.rounds)
            wall, cpu = ((second - first) / JUMP_COUNT * 1e6 for first, second in times)
            print(f"  {name}: wall {wall:.0f} µs; CPU {cpu:.0f} µs", flush=True)
    if "overhead" in args.parts:
        print("programs that do not sleep, under --time manual and --time virtual")
        programs: dict[str, Command] = {
            "Python computes": [sys.executable, "-c", COMPUTATION],
            "javac": ["javac", "-d", work, *sources],
            "1000 processes": ["sh", "-c", "for i in $(seq 1000); do /bin/true; done"],
        }
        programs |= {f"{name} polls": [*it, "0", POLL_COUNT] for name, it in launchers.items()}
        for name, program in programs.items():
            real, virtual = (build_exec(program, "--time", it) for it in ("manual", "virtual"))
            print_ratios(name, compare(real, virtual, args.rounds))
    if "hashes" in args.parts:
        print("trace hashes, with every core kept busy")
        report = work / "report.json"
        command = build_exec([*launchers["Python"], "30", "1000"], "--report", report)
        print(f"  Python: {count_hashes(command, report, 200)}", flush=True)
        if args.driver:
            command = build_exec(driver, "--report", report, scenario=work / "job.toml")
            print(f"  Hadoop's client: {count_hashes(command, report, 50)}")


if __name__ == "__main__":
    main()
