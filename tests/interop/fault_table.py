#!/usr/bin/env python3
"""Hadoop's Java client and ours end the same way, at about the same virtual time.

The cases are the rows of fault_table.toml and the scenarios of fixtures/field. Arguments select
those whose names contain one of them.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

MRSIM = os.environ["MRSIM"]
WORK = Path(os.environ["WORK"])
JAVA = 'java -cp "$HADOOP_CONF_DIR:$INTEROP_JAR:$HADOOP_CP"'
DRIVER = f"{JAVA} mrsim.interop.WordCountDriver /data/in /data/out"
# For a RemoteException, the second group is the class that the server threw.
UNCAUGHT = re.compile(r'^Exception in thread "main" ([\w.$]+)(?:\(([\w.$]+)\))?', re.MULTILINE)
JOB_DIR = re.compile(r"/\.staging/job_\d+_\d+/?$")

# These invariants can be checked only for a client in the same process.
IN_PROCESS_INVARIANTS = {"provider-order", "cause-preserved"}
# Its fault is on a call inside the program.
IN_PROCESS_SCENARIOS = {"03-submitted-twice"}
# A program's exit status is its verdict on every application, also those that it did not wait for.
PROGRAM_VIOLATIONS = {"17-queue-full": ["no-orphan"]}

# The clients' times differ by a poll or two, and by the latency of a few calls.
TOLERANCE_MS = 6000
TOLERANCE_RATIO = 0.2
# Each sleep before a failover is a random 15 to 45 seconds.
FAILOVER_JITTER_MS = 30_000


@dataclass
class Outcome:
    succeeded: bool | None
    exception_class: str | None
    deletes_job_dir: bool
    job_dir_remains: bool
    violations: list[str]
    unfired_count: int

    @staticmethod
    def from_report(
        report: dict[str, Any], succeeded: bool | None, exception_class: str | None
    ) -> Outcome:
        deleted = [
            call["path"]
            for call in report["calls"]
            if call["call"] == "fs.delete" and call["result"] == "ok" and "by" not in call
        ]
        violated = {violation["invariant"] for violation in report["violations"]}
        return Outcome(
            succeeded,
            exception_class and exception_class.rpartition(".")[2],
            any(map(JOB_DIR.search, deleted)),
            any(map(JOB_DIR.search, report["files"])),
            sorted(violated - IN_PROCESS_INVARIANTS),
            len(report["unfired"]),
        )

    @staticmethod
    def from_row(row: dict[str, Any]) -> Outcome:
        return Outcome(
            {"success": True, "failure": False, "never": None}[row["ends"]],
            row.get("throws"),
            row.get("job_dir") == "deleted",
            row.get("job_dir") == "remains",
            sorted(row.get("violations", [])),
            row.get("unfired", 0),
        )


@dataclass
class Run:
    outcome: Outcome
    output: str
    elapsed_ms: int


def run_our_client(scenario: Path) -> Run:
    result = subprocess.run([MRSIM, "run", "--json", scenario], stdout=subprocess.PIPE, check=False)
    report = json.loads(result.stdout)
    verdicts = [job["told"] for job in report["jobs"]]
    succeeded = None if None in verdicts else "failure" not in verdicts
    error = next((job["error"] for job in report["jobs"] if job["error"]), None)
    outcome = Outcome.from_report(report, succeeded, error and error["class"])
    return Run(outcome, json.dumps([error, report["log"]]), report["elapsed_ms"])


def run_java_client(scenario: Path, script: str) -> Run:
    report_path, log = WORK / f"{scenario.stem}.exec.json", WORK / f"{scenario.stem}.log"
    with log.open("w") as output:
        subprocess.run(
            [MRSIM, "exec", scenario, "--trace", "--report", report_path, "--", "sh", "-c", script],
            stdout=output,
            stderr=output,
            check=False,
        )
    report, text = json.loads(report_path.read_text()), log.read_text()
    succeeded = None if report["exit_status"] is None else report["exit_status"] == 0
    uncaught = UNCAUGHT.search(text)
    outcome = Outcome.from_report(report, succeeded, uncaught and (uncaught[2] or uncaught[1]))
    return Run(outcome, text, report["elapsed_ms"])


def compare_clients(name: str, scenario: Path, script: str, row: dict[str, Any] | None) -> bool:
    """`row` says what both clients must do. Without it, ours is the reference."""
    ours, java = run_our_client(scenario), run_java_client(scenario, script)
    expected = Outcome.from_row(row) if row else ours.outcome
    expected_text = row.get("output_contains", "") if row else ""
    problems = []
    for client, run in {"ours": ours, "Java": java}.items():
        if run is java and name in PROGRAM_VIOLATIONS:
            expected = replace(expected, violations=PROGRAM_VIOLATIONS[name])
        if run.outcome != expected:
            problems.append(f"expected {expected}\n  {client:8} {run.outcome}")
        if expected_text not in run.output:
            problems.append(f"{client}: the output lacks: {expected_text}")
    jitter_ms = FAILOVER_JITTER_MS * java.output.count("Trying to failover after sleeping")
    tolerance_ms = TOLERANCE_MS + TOLERANCE_RATIO * ours.elapsed_ms + jitter_ms
    if abs(java.elapsed_ms - ours.elapsed_ms) > tolerance_ms:
        problems.append("the virtual times differ")
    times = f"{ours.elapsed_ms / 1000:8.1f} s {java.elapsed_ms / 1000:8.1f} s"
    print("FAILED" if problems else "ok    ", times, name, flush=True)
    for problem in problems:
        print(f"  {problem}")
    return not problems


def parse_duration_ms(text: str) -> int:
    return int(text[:-1]) * {"s": 1000, "m": 60_000}[text[-1]]


def flatten_keys(prefix: str, value: object) -> Iterator[tuple[str, object]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from flatten_keys(f"{prefix}.{key}", item)
    else:
        yield prefix, value


def format_job(scenario: dict[str, Any], job: dict[str, Any]) -> str:
    """Returns an argument of ScenarioLauncher, quoted for the shell."""
    launcher = scenario.get("launcher", {}) | job.get("launcher", {})
    spec = dict(flatten_keys("conf", job.get("conf", {})))
    spec |= {key: job[key] for key in ("name", "output", "jar") if key in job}
    spec |= {"input": ",".join(job["inputs"]), "wait": launcher.get("wait", "verbose")}
    spec["start_ms"] = parse_duration_ms(job.get("start", "0s"))
    spec["fetches_tokens"] = scenario.get("cluster", {}).get("tokens", False)
    if "abandon_after" in launcher:
        spec["abandon_after_ms"] = parse_duration_ms(launcher["abandon_after"])
    if "deploy" in launcher:
        (spec["deploy"],) = launcher["deploy"]
    if "actions" in launcher:
        (action,) = launcher["actions"]
        spec |= {"action": action["do"], "action_after_ms": parse_duration_ms(action["after"])}
    text = shlex.quote("\n".join(f"{key}={value}" for key, value in spec.items()))
    return text.replace("hdfs://sim:8020", "'$MRSIM_HDFS_URL'")


def build_launcher_script(scenario: dict[str, Any]) -> str:
    """Returns a script that runs each of the scenario's programs in its own JVM."""
    programs: dict[str, list[str]] = {}
    for job in scenario["jobs"]:
        programs.setdefault(job.get("program", ""), []).append(format_job(scenario, job))
    starts = [
        f'{JAVA} mrsim.interop.ScenarioLauncher {" ".join(jobs)} & pids="$pids $!"'
        for jobs in programs.values()
    ]
    return "\n".join([*starts, "for pid in $pids; do wait $pid || status=1; done; exit $status"])


def merge_tables(base: object, addition: object) -> object:
    if isinstance(base, dict) and isinstance(addition, dict):
        return base | {key: merge_tables(base.get(key), value) for key, value in addition.items()}
    return base + addition if isinstance(base, list) and isinstance(addition, list) else addition


def list_cases() -> Iterator[tuple[str, Path, str, dict[str, Any] | None]]:
    table = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
    for number, row in enumerate(table["rows"], 1):
        path = WORK / f"row-{number}.json"
        path.write_text(json.dumps(merge_tables(table["base"], tomllib.loads(row["scenario"]))))
        yield f"{path.stem}: {row['name']}", path, DRIVER, row
    for source in sorted(Path("fixtures/field").glob("*.toml")):
        if source.stem not in IN_PROCESS_SCENARIOS:
            scenario, path = tomllib.loads(source.read_text()), WORK / f"{source.stem}.json"
            # It describes the log of a client in the same process.
            del scenario["expect"]
            path.write_text(json.dumps(scenario))
            yield source.stem, path, build_launcher_script(scenario), None


def main() -> int:
    patterns = sys.argv[1:] or [""]
    cases = [case for case in list_cases() if any(pattern in case[0] for pattern in patterns)]
    results = [compare_clients(*case) for case in cases]
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
