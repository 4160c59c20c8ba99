"""The parts that run the recorders: of Hadoop's client, and of a NameNode."""

import json
import os
import shutil
import subprocess
from collections import defaultdict
from contextlib import closing
from pathlib import Path

from comparison import Comparison
from processes import (
    FIXTURES,
    ROOT,
    TIMEOUT_S,
    Json,
    LineProcess,
    build_java_command,
    create_work_directory,
)
from submissions import Generator

NAMENODE_ROUND_COUNT = 15
CLIENT_RECORDERS = {
    "options": "OptionsRecorder",
    "monitor": "MonitorRecorder",
    "jobcontrol": "JobControlRecorder",
}


def read_json(file: Path) -> Json:
    return dict(json.loads(file.read_bytes()))


def start_submit_recorder(work_directory: Path) -> closing[LineProcess]:
    command = build_java_command(
        "RECORDER_CP", work_directory, "mrsim.recorder.submit.SubmitRecorder"
    )
    return closing(LineProcess(command, work_directory / "recorder.log"))


def record_in_place(recorder: str, cases: list[Path], env: dict[str, str]) -> None:
    program = f"mrsim.recorder.client.{recorder}"
    # One case runs JobControl out of memory.
    options = ["-Xmx192m", "-Duser.name=alice"]
    command = build_java_command(
        "RECORDER_CP", create_work_directory("temp"), *options, program, *cases
    )
    env = {"PATH": os.defpath, "LC_ALL": "C.UTF-8", **env}
    subprocess.run(
        command, env=env, cwd=create_work_directory("cwd"), check=True, timeout=TIMEOUT_S
    )


def check_fixtures(comparison: Comparison) -> None:
    """Records a copy of each fixture again."""
    work_directory = create_work_directory("fixtures")
    for name, recorder in CLIENT_RECORDERS.items():
        record_in_place(
            recorder, sorted(shutil.copytree(FIXTURES / name, work_directory / name).iterdir()), {}
        )
    cases_by_env = defaultdict(list)
    for directory in sorted(shutil.copytree(FIXTURES / "conf", work_directory / "conf").iterdir()):
        cases_by_env[json.dumps(read_json(directory / "expected.json")["env"])].append(directory)
    for env, cases in cases_by_env.items():
        record_in_place("ConfRecorder", cases, json.loads(env))
    for file in sorted(
        [*work_directory.glob("*/*.json"), *work_directory.glob("conf/*/expected.json")]
    ):
        name = str(file.relative_to(work_directory))
        comparison.compare(name, read_json(file), read_json(FIXTURES / name))

    with start_submit_recorder(work_directory) as submitter:
        for file in sorted(FIXTURES.glob("submit/*.json")):
            case = read_json(file)
            comparison.compare(
                f"submit/{file.name}", submitter.send_request(case["scenario"]), case["expected"]
            )


def compare_submissions(seed: int, count: int, comparison: Comparison) -> None:
    work_directory, generator = create_work_directory("submissions"), Generator(seed)
    (work_directory / "submit").mkdir()
    with start_submit_recorder(work_directory) as recorder:
        for number in range(count):
            case = record_random_case(generator, recorder)
            (work_directory / f"submit/{number:05}.json").write_text(json.dumps(case))
    run_replay_test(
        "--test=recordings", "submissions_match_hadoop", work_directory, count, comparison
    )


def record_random_case(generator: Generator, recorder: LineProcess) -> Json:
    """Returns a scenario and its result. The recorder rejects scenarios with a foreign host."""
    while True:
        scenario = generator.generate_scenario()
        result = recorder.send_request(scenario)
        for _ in range(generator.choice([0, 0, 0, 1, 1, 2])):
            if result.get("calls"):
                scenario.setdefault("faults", []).append(generator.generate_fault(result["calls"]))
                result = recorder.send_request(scenario)
        if "refused" not in result:
            return {"scenario": scenario, "expected": result}


def compare_namenode(seed: int, comparison: Comparison) -> None:
    work_directory = create_work_directory("namenode")
    (work_directory / "namenode").mkdir()
    file = work_directory / f"namenode/seed-{seed}.txt"
    arguments = ["mrsim.namenode.NameNodeRecorder", str(file), str(seed), str(NAMENODE_ROUND_COUNT)]
    with (work_directory / "recorder.log").open("w") as log:
        subprocess.run(
            build_java_command("NAMENODE_CP", work_directory, *arguments),
            cwd=work_directory,
            stdout=log,
            stderr=log,
            check=True,
            timeout=TIMEOUT_S,
        )
    count = len(file.read_text().splitlines())
    run_replay_test("--lib", "replies_match_a_real_namenode", work_directory, count, comparison)


def run_replay_test(
    target: str, test: str, directory: Path, count: int, comparison: Comparison
) -> None:
    """Runs one Rust test of `target` on new recordings that hold `count` results."""
    result = subprocess.run(
        ["cargo", "test", "--locked", target, test],
        cwd=ROOT,
        env={**os.environ, "MRSIM_RECORDINGS": str(directory)},
        stdout=subprocess.PIPE,
        text=True,
    )
    comparison.compared_count += count
    if result.returncode or " 1 passed" not in result.stdout:
        comparison.fail(result.stdout)
