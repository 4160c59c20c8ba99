"""Measures the mini cluster and a release build of `mrsim serve`: startup, one job and memory."""

import os
import statistics
import subprocess
import threading
import time
from contextlib import closing, suppress
from pathlib import Path

from processes import (
    CACHE,
    ROOT,
    Cluster,
    build_java_command,
    create_work_directory,
    get_mrsim_binary,
)

RUN_COUNT = 3
SAMPLE_INTERVAL_S = 0.1
ROW_LABELS = ["Time to ready (ms)", "One job, with the client's JVM (ms)", "Peak memory (MB)"]


def read_proc_kb(pid: int, file: str, field: str) -> int:
    lines = Path(f"/proc/{pid}/{file}").read_text().splitlines()
    return sum(int(line.split()[1]) for line in lines if line.startswith(field))


def measure_process_tree_kb(pid: int) -> int:
    """Returns the proportional set size of a process and its descendants."""
    total = 0
    # A container or thread can exit while it is being read.
    with suppress(FileNotFoundError, ProcessLookupError):
        total += read_proc_kb(pid, "smaps_rollup", "Pss:")
        for task in Path(f"/proc/{pid}/task").iterdir():
            with suppress(FileNotFoundError, ProcessLookupError):
                total += sum(
                    map(measure_process_tree_kb, map(int, (task / "children").read_text().split()))
                )
    return total


def run_client(cluster: Cluster, directory: Path, *arguments: str | Path) -> None:
    command = build_java_command("CLIENT_CP", directory, *arguments)
    index = command.index("-cp") + 1
    command[index] = f"{cluster.env['HADOOP_CONF_DIR']}:{command[index]}"
    with (directory / "client.log").open("a") as log:
        subprocess.run(command, env=os.environ | cluster.env, stdout=log, stderr=log, check=True)


def measure_cluster(command: list[str]) -> tuple[float, float, float]:
    directory = create_work_directory("cost")
    (directory / "in.txt").write_text("a b a\nc b a\n")
    start = time.perf_counter()
    with closing(Cluster(command, directory / "cluster.log")) as cluster:
        startup_s = time.perf_counter() - start
        pid, samples, done = cluster.process.pid, list[int](), threading.Event()

        def sample_memory() -> None:
            while not done.wait(SAMPLE_INTERVAL_S):
                samples.append(measure_process_tree_kb(pid))

        threading.Thread(target=sample_memory, daemon=True).start()
        run_client(
            cluster,
            directory,
            "org.apache.hadoop.fs.FsShell",
            "-put",
            directory / "in.txt",
            "/tmp/in.txt",
        )
        driver = [str(CACHE / "client.jar"), "mrsim.interop.WordCountDriver"]
        start = time.perf_counter()
        run_client(
            cluster, directory, "org.apache.hadoop.util.RunJar", *driver, "/tmp/in.txt", "/tmp/out"
        )
        job_s = time.perf_counter() - start
        done.set()
        peak_kb = max([*samples, read_proc_kb(pid, "status", "VmHWM:")])
    return startup_s * 1000, job_s * 1000, peak_kb / 1000


def measure_medians(command: list[str]) -> list[float]:
    return [
        statistics.median(it)
        for it in zip(*(measure_cluster(command) for _ in range(RUN_COUNT)), strict=True)
    ]


def print_report() -> None:
    directory = create_work_directory("cost-clusters")
    scenario = directory / "scenario.toml"
    scenario.write_text('files = [{ path = "/tmp", dir = true }]\n')
    minicluster = [f"{ROOT}/tools/minicluster", str(directory / "conf")]
    # The first start may fetch jars and compile.
    Cluster(minicluster, directory / "first.log").close()
    real, ours = (
        measure_medians(minicluster),
        measure_medians([get_mrsim_binary("release"), "serve", str(scenario)]),
    )
    print(f"| Median of {RUN_COUNT} | Mini cluster | mrsim | Ratio |\n|---|---|---|---|")
    for label, real_value, our_value in zip(ROW_LABELS, real, ours, strict=True):
        ratio = real_value / our_value
        print(f"| {label} | {real_value:,.1f} | {our_value:,.1f} | {ratio:,.0f} |")
