#!/usr/bin/env python3
"""Hadoop's `yarn` and `mapred` commands list, watch and kill jobs."""

import time
from contextlib import closing

from tool_shell import TIMEOUT_S, WORK, Cluster, Result, ToolShell, serve_scenario

YARN = "org.apache.hadoop.yarn.client.cli"
JOB_COUNTER = "org.apache.hadoop.mapreduce.JobCounter"

SCENARIO = """
user = "alice"
files = [{ path = "/data/in/part-0", size = "300MiB" }]
conf."yarn.acl.enable" = true
cluster.queues = [
  { name = "default", capacity = 60, am_share = 0.5 },
  { name = "etl.nightly", capacity = 40, submit_acl = "bob" },
]
behavior.map_time = "1000h"
jobs = [{ name = "quick", behavior = { map_time = "1s" } }]
"""


class Commands:
    def __init__(self, shell: ToolShell, cluster: Cluster) -> None:
        self.shell, self.cluster = shell, cluster

    def run(self, tool: str, line: str, user: str = "alice") -> Result:
        return self.shell.run_tool(self.cluster, tool, *line.split(), user=user)

    def run_yarn(self, line: str, user: str = "alice") -> Result:
        return self.run(f"{YARN}.ApplicationCLI", line, user)

    def run_mapred_job(self, line: str) -> Result:
        return self.run("org.apache.hadoop.mapred.JobClient", line)

    def submit(self, name: str) -> tuple[str, str]:
        """Returns the ids of the job and of its application."""
        line = f"-Dmapreduce.job.tags=tag-{name} {name} /data/in /out/{name}"
        job = self.run("mrsim.interop.SubmitAndExit", line).find_match(r"^job_\d+_\d+$")
        return job, job.replace("job", "application")

    def wait_for_state(self, application: str, state: str) -> Result:
        deadline = time.monotonic() + TIMEOUT_S
        while time.monotonic() < deadline:
            result = self.run_yarn(f"application -status {application}").expect()
            if f"\tState : {state}" in result.output:
                return result
            result.expect(r"\tState : (NEW|SUBMITTED|ACCEPTED|RUNNING)")
            time.sleep(0.02)
        raise TimeoutError(f"{application} did not reach {state} within {TIMEOUT_S} s")


def format_attempt_id(job: str, task: int, number: int = 0) -> str:
    return f"{job.replace('job', 'attempt')}_m_{task:06}_{number}"


def check_monitoring_and_kill(cli: Commands) -> None:
    job, application = cli.submit("slow")
    cli.wait_for_state(application, "RUNNING").expect(
        "Application-Name : slow", "Queue : root.default"
    )
    cli.run_yarn("application -list").expect(
        rf"^{application}\s+slow\s+MAPREDUCE\s+alice\s.*RUNNING"
    )
    cli.run_mapred_job("-list").expect("Total jobs:1", rf"{job}\s+slow\s+RUNNING")
    cli.run_mapred_job(f"-status {job}").expect("Number of maps: 3", "Job state: RUNNING")

    cli.run_mapred_job(f"-kill-task {format_attempt_id(job, 0)}").expect("Killed task")
    cli.run_mapred_job(f"-fail-task {format_attempt_id(job, 1)}").expect("by failing it")
    cli.run_mapred_job(f"-events {job} 0 10").expect(
        f"KILLED {format_attempt_id(job, 0)}", f"FAILED {format_attempt_id(job, 1)}"
    )
    cli.run_mapred_job(f"-counter {job} {JOB_COUNTER} NUM_FAILED_MAPS").expect("^1$")
    cli.run_mapred_job(f"-kill {job}").expect(f"Killed job {job}")
    cli.run_mapred_job(f"-status {job}").expect("Job state: KILLED")


def check_cluster_commands(cli: Commands) -> None:
    job, application = cli.submit("wide")
    cli.wait_for_state(application, "RUNNING")
    cli.run_mapred_job(f"-list-attempt-ids {job} MAP running").expect(format_attempt_id(job, 2))
    attempt = cli.run_yarn(f"applicationattempt -list {application}").find_match(
        r"appattempt_\S+_000001"
    )
    containers = cli.run_yarn(f"container -list {attempt}").expect("Total number of containers :4")
    container = containers.find_match(r"container_\S+_01_000002")
    cli.run_yarn(f"container -status {container}").expect("State : RUNNING", r"Host : h\d:8041")
    cli.run(f"{YARN}.NodeCLI", "-list -showDetails").expect("Total Nodes:4", r"h4:8041\s+RUNNING")
    cli.run(f"{YARN}.NodeCLI", "-status h1:8041").expect("Memory-Capacity : 8192MB")
    cli.run_mapred_job("-list-active-trackers").expect("tracker_h2:8041")
    cli.run(f"{YARN}.QueueCLI", "-status default").expect(r"\tCapacity : 60\.0+%")
    cli.run(f"{YARN}.QueueCLI", "-status nope").expect("Cannot get queue from RM", status=-1)
    cli.run(f"{YARN}.ClusterCLI", "--list-node-labels").expect("^Node Labels: $")
    queues = "org.apache.hadoop.mapred.JobQueueClient"
    cli.run(queues, "-list").expect("Queue Name : etl", "Queue Name : nightly")
    cli.run(queues, "-info default -showJobs").expect(job)
    cli.run(queues, "-showacls", "bob").expect(r"root.etl.nightly\s+SUBMIT_APPLICATIONS")

    cli.run_yarn(f"application -appId {application} -updatePriority 3").expect(
        "max priority OR keeping old priority"
    )
    cli.run_yarn(f"application -movetoqueue {application} -queue nightly").expect(
        "cannot submit", status=1
    )
    cli.run_yarn(f"applicationattempt -fail {attempt}").expect(f"Failing attempt {attempt}")
    cli.run_yarn(f"applicationattempt -status {attempt}").expect("State : FAILED", "failed by user")
    cli.run_yarn(f"application -kill {application}", "bob").expect("MODIFY_APP", status=1)
    cli.wait_for_state(application, "RUNNING")
    cli.run_mapred_job(f"-kill {job}").expect()


def check_history(cli: Commands) -> None:
    job, application = cli.submit("quick")
    cli.wait_for_state(application, "FINISHED").expect("Final-State : SUCCEEDED", "Progress : 100%")
    cli.run_mapred_job(f"-status {job}").expect(
        "job history server", "Job state: SUCCEEDED", "Counters: "
    )
    cli.run_mapred_job(f"-counter {job} {JOB_COUNTER} TOTAL_LAUNCHED_MAPS").expect("^3$")
    cli.run_mapred_job(f"-events {job} 0 10").expect("Number of events .* are: 4")
    cli.run_yarn("application -list -appStates ALL -appTags tag-quick").expect(
        r"\):1$", application
    )
    cli.run_yarn("application -list -appStates ALL -appTypes SPARK").expect(r"\):0$")
    cli.run_yarn(f"application -kill {application}").expect("has already finished")
    cli.run_yarn("application -status application_1_0001").expect("doesn't exist in RM", status=-1)
    cli.run_mapred_job("-status job_1_0001").expect("Could not find job", status=-1)


def check_application_kill(cli: Commands) -> None:
    job, application = cli.submit("killed")
    cli.run_yarn(f"application -kill {application}").expect(f"Killed application {application}")
    cli.wait_for_state(application, "KILLED").expect("was killed by user alice")
    cli.run_mapred_job(f"-status {job}").expect("Job state: KILLED")


def main() -> None:
    scenario = WORK / "tools.toml"
    scenario.write_text(SCENARIO)
    # check_cluster_commands polls so often that its job would finish if polls advanced time.
    cases = [
        (check_monitoring_and_kill, []),
        (check_cluster_commands, ["--speed", "100"]),
        (check_history, []),
        (check_application_kill, []),
    ]
    with closing(ToolShell()) as shell:
        for case, options in cases:
            with serve_scenario(scenario, options) as cluster:
                case(Commands(shell, cluster))
            assert cluster.report["passed"], (case.__name__, cluster.report["violations"])
            print("ok", case.__name__)


if __name__ == "__main__":
    main()
