"""`mrsim submit` and `mrsim job`: the same commands on a real cluster and on `mrsim serve`."""

import json
import os
import re
import subprocess
import time
import zipfile
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

from comparison import Comparison
from processes import CACHE, ROOT, Cluster, Json, create_work_directory, get_mrsim_binary
from web import send_http_request

TIMEOUT_S = 240
INPUTS = {"plain.txt": "to be or not to be\n" * 3, "a b+c%41;é.txt": "that is the question to\n"}
# With one name a page, their order by signed bytes decides where each page starts.
HIDDEN_INPUTS = ["_café", "_cafe", ".unreadable"]
LISTING_PAGE_SIZE = "dfs.ls.limit"
STAGING_AREA = "/tmp/hadoop-yarn/staging/alice/.staging"
WORDS = Counter(" ".join(INPUTS.values()).split())
OUTPUT = "".join(f"{word}\t{count}\n" for word, count in sorted(WORDS.items()))
NAME = 'count <"words"> & [é]'
HA_ENABLED = "yarn.resourcemanager.ha.enabled"
QUEUES = [f"yarn.scheduler.capacity.root.{it}" for it in ("queues=default", "default.capacity=100")]
# Until the failover, every request to the ResourceManager is redirected.
STANDBY_FIRST = "-Dyarn.resourcemanager.ha.rm-ids=rm2,rm1"
TASKS = "org.apache.hadoop.mapreduce.TaskCounter"
JOBS = "org.apache.hadoop.mapreduce.JobCounter"

# Hadoop's token storage, with one token (alias, identifier, password, kind, service) and no key.
TOKENS = b"HDTS\0\1" + b"\5alias\2id\2pw\4KIND\7service" + b"\0"

WORD_COUNT = [
    *("--name", NAME, "--input", "/data/in", "--output", "/data/${env.OUTPUT_NAME}"),
    *("--mapper", "mrsim.interop.WordCountDriver$TokenMapper"),
    *("--reducer", "mrsim.interop.WordCountDriver$SumReducer"),
    *("--output-key", "org.apache.hadoop.io.Text"),
    *("--output-value", "org.apache.hadoop.io.IntWritable"),
    *("-files", "tokens#linked", "-libjars", "extra.jar", "-archives", "extra.jar#unpacked"),
    *("-tokenCacheFile", "tokens", "-Dmapreduce.job.tags=nightly"),
    "-Dmapreduce.task.files.preserve.filepattern=job_.*",
    # The master logs a system property that has the value of a variable of its node.
    "-Dyarn.app.mapreduce.am.env=FROM_NODE=$CONTAINER_ID",
    "-Dyarn.app.mapreduce.am.command-opts=-Xmx1024m -Dfrom.node=$FROM_NODE",
    "-Dmapreduce.jvm.system-properties-to-log=from.node",
]

# Each would make the tasks write to /data/out, although /data/unchecked is what is checked.
REDIRECTIONS = {
    "fs.hdfs.impl": [
        "-Dfs.hdfs.impl=org.apache.hadoop.hdfs.ViewDistributedFileSystem",
        "-Dfs.viewfs.mounttable.127.0.0.1.link./data/unchecked=hdfs:///data/out",
    ],
    "mapreduce.output.basename": ["-Dmapreduce.output.basename=/data/out/part"],
}

# Map and reduce code does not run on the simulated cluster, so the scenario gives its results.
SCENARIO = {
    "conf": {
        HA_ENABLED: True,
        LISTING_PAGE_SIZE: 1,
        "yarn.resourcemanager.ha.rm-ids": "rm1,rm2",
        "yarn.resourcemanager.recovery.enabled": True,
    },
    "files": [{"path": "/data", "dir": True, "mode": "777"}],
    "jobs": [
        {"name": NAME, "behavior": {"output_text": OUTPUT}},
        {"name": "moved", "behavior": {"map_time": "2m"}},
        {"name": "slow", "behavior": {"map_time": "5h"}},
        {"name": "failing", "behavior": {"ends": "failed"}},
    ],
}

# A name, the actual value and the expected value.
Observation = tuple[str, object, object]


def build_job_arguments(name: str, behavior: str) -> list[str]:
    return [
        *("--name", name, "--input", "/data/in/plain.txt", "--output", f"/data/{name}"),
        *("--mapper", "mrsim.fidelity.ScriptedMapper", "--reduces", "0"),
        *("-D", f"scripted.behavior={behavior}", "-D", "mapreduce.map.speculative=false"),
    ]


class Client:
    def __init__(self, cluster: Cluster, work_directory: Path) -> None:
        self.cluster, self.env, self.work_directory = cluster, cluster.env, work_directory
        self.preserved_jobs: list[str] = []
        (work_directory / "tokens").write_bytes(TOKENS)
        with zipfile.ZipFile(work_directory / "extra.jar", "w") as jar:
            jar.writestr("extra.txt", "extra")
        for name, text in INPUTS.items():
            self.call_webhdfs("PUT", f"/data/in/{name}", "CREATE", text)
        for name in HIDDEN_INPUTS:
            self.call_webhdfs("PUT", f"/data/in/{name}", "CREATE", "hidden\n")
        self.call_webhdfs("PUT", "/data/in/.unreadable", "SETPERMISSION&permission=0")

    def call_webhdfs(
        self, method: str, path: str, operation: str, body: str = ""
    ) -> tuple[int, str]:
        url = f"{self.env['MRSIM_WEBHDFS_URL']}/webhdfs/v1{quote(path)}"
        status, text = send_http_request(method, f"{url}?op={operation}&user.name=alice", "")
        return (
            send_http_request(method, text.partition(" ")[0], body)
            if status == 307
            else (status, text)
        )

    def run(self, *arguments: str, fail_over: bool = False) -> tuple[int, Json, str]:
        """The exit status, the JSON document and the log. A failover comes once the job runs."""
        log = ""
        with subprocess.Popen(
            [get_mrsim_binary(), *arguments, STANDBY_FIRST, "--json", "--timeout", f"{TIMEOUT_S}s"],
            env=os.environ | self.env | {"OUTPUT_NAME": "out"},
            cwd=self.work_directory,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        ) as command:
            assert command.stdout and command.stderr
            for line in command.stderr:
                log += line
                if fail_over and "running in uber mode" in line:
                    self.fail_over()
            document = command.stdout.read()
        with (self.work_directory / "commands.log").open("a") as file:
            print(*arguments, log, document, file=file)
        return command.returncode, json.loads(document or "{}"), log

    def submit(self, *arguments: str, fail_over: bool = False) -> tuple[int, Json, str]:
        return self.run(
            "submit", "--jar", str(CACHE / "client.jar"), *arguments, fail_over=fail_over
        )

    def fail_over(self) -> None:
        if control := self.env.get("MRSIM_CONTROL_URL"):
            send_http_request(
                "POST", f"{control}/faults", json.dumps({"do": "rm-failover", "at": "0s"})
            )
        else:
            self.cluster.write_line("rm-failover")
            self.cluster.read_line()

    def wait_for_attempt(self, job: str, number: int) -> str:
        expected = f"{job.replace('job', 'attempt')}_m_000000_{number}"
        deadline = time.monotonic() + TIMEOUT_S
        while time.monotonic() < deadline:
            document = self.run("job", "status", job, "--tasks")[1]
            if any(task["running"] == expected for task in document.get("tasks", [])):
                return expected
            if document["state"] not in ("PREP", "RUNNING"):
                break
            time.sleep(1)
        raise SystemExit(f"{expected} never ran; see {self.work_directory}/commands.log")

    def check_word_count(self) -> Iterator[Observation]:
        status, job, log = self.submit(*WORD_COUNT)
        yield "verdict", (status, job["verdict"], job["state"]), (0, "success", "SUCCEEDED")
        yield "progress", ("map 100% reduce 100%" in log, "WARN" in log), (True, False)
        yield "output", self.call_webhdfs("GET", "/data/out/part-r-00000", "OPEN"), (200, OUTPUT)
        yield "lines read", job["counters"][TASKS]["MAP_INPUT_RECORDS"], 4
        status, found, _ = self.run("job", "status", job["id"], "--tasks")
        yield "status", (status, found["state"], found["name"]), (0, "SUCCEEDED", NAME)
        yield "tasks", [task["state"] for task in found["tasks"]], ["COMPLETE"] * 3
        found = self.run("job", "counters", job["id"])[1]
        yield "counters", found["counters"][TASKS], job["counters"][TASKS]
        yield "kill after the end", self.run("job", "kill", job["id"])[0], 1
        yield "viewfs default", self.run("job", "status", job["id"], "-fs", "viewfs://table/")[0], 0
        self.preserved_jobs.append(job["id"])

    def check_refusals(self) -> Iterator[Observation]:
        for key, settings in REDIRECTIONS.items():
            status, job, _ = self.submit(*build_job_arguments("unchecked", ""), *settings)
            yield key, (status, key in job["error"]["message"], job["id"]), (2, True, None)
        yield (
            "existing output",
            self.call_webhdfs("GET", "/data/out/part-r-00000", "OPEN"),
            (200, OUTPUT),
        )
        replication = "-Dmapreduce.client.submit.file.replication=600"
        status, _, log = self.submit(*build_job_arguments("replicated", ""), replication)
        actual = (status, "exceeds maximum of 512" in log, "trying again" in log)
        yield "replication limit", actual, (1, True, False)

    def enable_erasure_coding(self) -> Iterator[Observation]:
        """The policy needs more DataNodes than the cluster has, so only replication works."""
        self.call_webhdfs("PUT", STAGING_AREA, "MKDIRS")
        status = self.call_webhdfs("PUT", STAGING_AREA, "SETECPOLICY&ecpolicy=RS-6-3-1024k")[0]
        yield "erasure-coded staging area", status, 200

    def check_failover(self) -> Iterator[Observation]:
        status, job, _ = self.submit(*build_job_arguments("moved", ""), fail_over=True)
        yield "failover", (status, job["verdict"]), (0, "success")
        info = send_http_request("GET", f"{self.env['MRSIM_RM_URL']}/ws/v1/cluster/info", "")[1]
        yield "standby", json.loads(info)["clusterInfo"]["haState"], "STANDBY"

    def check_kills(self) -> Iterator[Observation]:
        status, job, _ = self.submit(*build_job_arguments("slow", "map_time"), "--no-wait")
        yield "no wait", (status, job["verdict"]), (0, "submitted")
        for number, action in enumerate(["kill-task", "fail-task"]):
            yield action, self.run("job", action, self.wait_for_attempt(job["id"], number))[0], 0
        absent = self.wait_for_attempt(job["id"], 2) + "9"
        yield "unknown attempt", self.run("job", "kill-task", absent)[0], 1
        counters = self.run("job", "counters", job["id"])[1]["counters"][JOBS]
        yield "ended", [counters.get(f"NUM_{end}_MAPS") for end in ("KILLED", "FAILED")], [1, 1]
        status, killed, _ = self.run("job", "kill", job["id"])
        yield "kill", (status, killed["state"]), (0, "KILLED")
        # Only a job that its master has ended reaches the history server.
        found = self.run("job", "status", job["id"], "--tasks")[1]
        yield "tasks in history", [task["state"] for task in found["tasks"]], ["FAILED"]

    def check_failures(self) -> Iterator[Observation]:
        status, job, log = self.submit(
            *build_job_arguments("failing", "ends"),
            "-Dmapreduce.map.maxattempts=2",
            "-Dmapreduce.task.files.preserve.failedtasks=true",
        )
        self.preserved_jobs.append(job["id"])
        yield "failure", (status, job["verdict"], job["state"]), (1, "failure", "FAILED")
        yield "failed attempts", re.findall(r"_(m_\d+_\d), Status : FAILED", log), ["m_000000_0"]
        yield "why it failed", "simulated task failure" in log, True
        status, job, _ = self.submit(*WORD_COUNT)
        yield "output exists", (status, "already exists" in job["error"]["message"]), (2, True)
        status, job, _ = self.submit(*build_job_arguments("lost", ""), "--queue", "absent")
        yield "unknown queue", (status, "unknown queue" in job["error"]["message"]), (1, True)
        status, job, _ = self.submit(
            *build_job_arguments("big", ""), "-Dyarn.app.mapreduce.am.resource.mb=99999"
        )
        yield "large master", (status, "more memory" in job["error"]["message"]), (1, True)
        status, job, _ = self.run("job", "status", "job_1_0001")
        yield "unknown job", (status, "knows" in job["error"]["message"]), (1, True)

    def run_checks(self) -> Iterator[Observation]:
        if "MRSIM_CONTROL_URL" not in self.env:
            yield from self.enable_erasure_coding()
        yield from self.check_word_count()
        yield from self.check_refusals()
        yield from self.check_kills()
        yield from self.check_failures()
        yield from self.check_failover()
        listing = self.call_webhdfs("GET", STAGING_AREA, "LISTSTATUS")[1]
        names = [entry["pathSuffix"] for entry in json.loads(listing)["FileStatuses"]["FileStatus"]]
        yield "job directories", names, self.preserved_jobs


def check_first_master(work_directory: Path) -> Iterator[Observation]:
    """Checks the real master's log and launch script."""
    directory = next(work_directory.glob("**/application_*_0001/container_*_000001/syslog")).parent
    log, script = ((directory / name).read_text() for name in ("syslog", "launch_container.sh"))
    yield "token and secret", "Adding #1 tokens and #1 secret keys" in log, True
    yield "variable of the node", "from.node: container_" in log, True
    yield "shuffle secret", "Shuffle secret key missing" in log, False
    links = re.findall(r'^ln -sf -- "(.*)" "(linked|unpacked|extra.jar|job.jar)"$', script, re.M)
    yield "links", {name for _, name in links}, {"linked", "unpacked", "extra.jar", "job.jar"}


def check(comparison: Comparison) -> None:
    for side in ("simulated", "real"):
        work_directory = create_work_directory(f"remote-{side}")
        (work_directory / "scenario.json").write_text(json.dumps(SCENARIO))
        command = [get_mrsim_binary(), "serve", "scenario.json", "--speed", "10"]
        if side == "real":
            command = [
                f"{ROOT}/tools/minicluster",
                f"{work_directory}/conf",
                f"{HA_ENABLED}=true",
                f"{LISTING_PAGE_SIZE}=1",
                *QUEUES,
            ]
        with closing(Cluster(command, work_directory / "cluster.log")) as cluster:
            for name, actual, expected in Client(cluster, work_directory).run_checks():
                comparison.compare(f"remote, {side} cluster: {name}", expected, actual)
            for name, actual, expected in (
                check_first_master(work_directory) if side == "real" else ()
            ):
                comparison.compare(f"remote, real master: {name}", expected, actual)
