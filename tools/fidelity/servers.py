"""The differential test: the same calls on a real cluster and on `mrsim serve`."""

import json
import re
import time
import tomllib
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path

import operations
from comparison import Comparison
from processes import (
    FIXTURES,
    ROOT,
    Cluster,
    Json,
    LineProcess,
    build_java_command,
    create_work_directory,
    get_mrsim_binary,
)
from web import HttpPlayer, send_http_request

RECORDINGS = FIXTURES / "cluster"
FILESYSTEM_TRANSCRIPTS = ["hdfs", "webhdfs", "http"]
FILESYSTEM_ROUND_COUNT = 20
JOB_TRANSCRIPTS = ["jobs", "failover"]
# These need a separate real cluster, with two ResourceManagers.
HA_TRANSCRIPTS = ["standby", "failover"]
TRANSCRIPTS = [
    *FILESYSTEM_TRANSCRIPTS,
    *("admission", "admission-rest", "localization", "tokens", "jobs"),
    *HA_TRANSCRIPTS,
]
CLUSTER_WIDE_FAULTS = {"safe-mode", "rm-restart", "rm-failover", "history-down"}
QUEUE_KEYS = {
    "am_share": "maximum-am-resource-percent",
    "max_applications": "maximum-applications",
}
NORMALISATION_RULES = [
    (re.compile(pattern), re.sub(r"\$\{(\d)\}", r"\\g<\1>", replacement))
    for line in (RECORDINGS / "normalise.tsv").read_text().splitlines()
    if not line.startswith("#")
    for pattern, replacement in [line.split("\t")]
]

# Pairs of a call and its result.
type Transcript = list[tuple[str, str]]


def normalise_result(result: str) -> str:
    result = result.replace("\n", r"\n").replace("\t", r"\t")
    for pattern, replacement in NORMALISATION_RULES:
        result = pattern.sub(replacement, result)
    return result


def read_transcript(file: Path) -> Transcript:
    lines = (line.partition(" => ") for line in file.read_text().splitlines())
    return [(call, result) for call, _, result in lines]


def write_transcript(file: Path, transcript: Transcript) -> None:
    file.write_text("".join(f"{call} => {result}\n" for call, result in transcript))


def load_toml(name: str) -> Json:
    """Returns an empty table for a transcript that has no TOML file."""
    file = RECORDINGS / f"{name}.toml"
    return tomllib.loads(file.read_text()) if file.exists() else {}


def merge_tables(base: Json, addition: Json) -> Json:
    """Merges tables recursively, and concatenates lists."""
    result = base | addition
    for key in base.keys() & addition.keys():
        left, right = base[key], addition[key]
        result[key] = merge_tables(left, right) if isinstance(left, dict) else left + right
    return result


def load_job_cases(transcript_name: str) -> dict[str, Json]:
    cases = load_toml(transcript_name)
    for job in [*case["jobs"] for case in cases.values()]:
        job.update({"inputs": ["/data/in"], "output": f"/data/{job['name']}", "reduces": 0} | job)
    return cases


def generate_minicluster_settings(scenario: Json) -> Iterator[str]:
    """Yields the KEY=VALUE arguments that configure the mini cluster as cluster.toml does mrsim."""
    yield "yarn.minicluster.yarn.nodemanager.resource.memory-mb=32768"
    yield from (f"{key}={scenario['conf'][key]}" for key in ("yarn.acl.enable", "yarn.admin.acl"))
    yield "dfs.namenode.delegation.token.always-use=true"
    yield from (f"{key}={value}" for key, value in load_toml("tokens")["conf"].items())
    root = "yarn.scheduler.capacity.root"
    queues = scenario["cluster"]["queues"]
    yield f"{root}.queues={','.join(queue['name'].split('.')[0] for queue in queues)}"
    for queue in queues:
        top, _, leaf = queue["name"].partition(".")
        prefix = f"{root}.{queue['name']}"
        yield f"{root}.{top}.capacity={queue['capacity']}"
        if leaf:
            yield from (f"{root}.{top}.queues={leaf}", f"{prefix}.capacity=100")
            yield f"{root}.{top}.acl_submit_applications=*"
        yield f"{prefix}.user-limit-factor=100"
        yield f"{prefix}.state={'STOPPED' if queue.get('stopped') else 'RUNNING'}"
        yield f"{prefix}.acl_submit_applications={queue.get('submit_acl', '*')}"
        yield f"{prefix}.acl_administer_queue= "
        yield from (
            f"{prefix}.{key}={queue[field]}" for field, key in QUEUE_KEYS.items() if field in queue
        )
    # A queue inherits the ACLs of its parents.
    yield from (f"{root}.acl_submit_applications= ", f"{root}.acl_administer_queue= ")


class Player(ExitStack):
    """Plays transcripts on one real cluster, or each on a new `mrsim serve`."""

    def __init__(self, names: list[str], is_real: bool) -> None:
        super().__init__()
        side = "real" if is_real else "ours"
        self.work_directory = directory = create_work_directory("-".join([side, *names]))
        self.base_scenario = load_toml("cluster")
        command = build_java_command(
            "CLIENT_CP", directory, "-DHADOOP_USER_NAME=alice", "mrsim.fidelity.Client"
        )
        self.client = self.enter_context(closing(LineProcess(command, directory / "client.log")))
        self.real_cluster: Cluster | None = None
        if is_real:
            command = [f"{ROOT}/tools/minicluster", f"{directory}/conf"]
            command += generate_minicluster_settings(self.base_scenario)
            if names[0] in HA_TRANSCRIPTS:
                command.append("yarn.resourcemanager.ha.enabled=true")
            cluster = Cluster(command, directory / "cluster.log")
            self.real_cluster = self.enter_context(closing(cluster))
            self.run_cases({"files": {"files": self.base_scenario["files"]}})

    def start_cluster(self, name: str, scenario: Json) -> dict[str, str]:
        """Returns the variables of the real cluster, or of a new mrsim with this scenario added."""
        if self.real_cluster:
            return self.real_cluster.env
        file = self.work_directory / f"{name}.json"
        file.write_text(json.dumps(merge_tables(self.base_scenario, scenario)))
        # As on real servers, time advances whether or not a client polls.
        # At a higher speed, a slow client could miss the master and so never trigger its fault.
        needs_master = any(it.get("on", "").startswith("am.") for it in scenario.get("faults", []))
        speed = "1" if needs_master or name in [*FILESYSTEM_TRANSCRIPTS, "tokens"] else "10"
        command = [get_mrsim_binary(), "serve", str(file), "--speed", speed]
        return self.enter_context(closing(Cluster(command, file.with_suffix(".log")))).env

    def play_transcript(self, name: str, calls: list[str]) -> Transcript:
        if name in JOB_TRANSCRIPTS:
            return list(self.play_job_cases(name))
        env = self.start_cluster(name, load_toml(name))
        http = HttpPlayer(env)
        is_http = re.compile(r"\S+ [A-Z]+ ").match
        results = (http.play_call(it) if is_http(it) else self.play_call(env, it) for it in calls)
        return list(zip(calls, map(normalise_result, results), strict=True))

    def play_call(self, env: dict[str, str], call: str) -> str:
        user, service, *words = call.split()
        if service == "cluster":
            if words[0] == "wait":
                time.sleep(int(words[1]))
            else:
                self.inject_fault(env, words[0])
            return "ok"
        uris = {
            "hdfs": env["MRSIM_HDFS_URL"],
            "webhdfs": env["MRSIM_WEBHDFS_URL"].replace("http", "webhdfs"),
        }
        words = [user, uris.get(service, service), *words]
        reply = self.client.send_request({"conf": env["HADOOP_CONF_DIR"], "call": words})
        return str(reply["result"])

    def inject_fault(self, env: dict[str, str], kind: str) -> None:
        if self.real_cluster:
            self.real_cluster.write_line(kind)
            if (reply := self.real_cluster.read_line()) != "ok":
                raise SystemExit(reply)
        else:
            fault = json.dumps({"at": "0s", "do": kind, "for": "0s"})
            status, reply = send_http_request("POST", f"{env['MRSIM_CONTROL_URL']}/faults", fault)
            if status != 201:
                raise SystemExit(reply)

    def play_job_cases(self, transcript_name: str) -> Iterator[tuple[str, str]]:
        """Runs the cases concurrently, except those with a fault that would affect the others."""
        cases = load_job_cases(transcript_name)
        exclusive = [
            name
            for name, case in cases.items()
            if any(fault["do"] in CLUSTER_WIDE_FAULTS for fault in case.get("faults", []))
        ]
        concurrent = [name for name in cases if name not in exclusive]
        for names in [concurrent, *([name] for name in exclusive)]:
            results = self.run_cases({name: cases[name] for name in names})
            for name, fields in zip(names, results, strict=True):
                for key, value in sorted(fields.items()):
                    yield f"{name}/{key}", normalise_result(value)

    def run_cases(self, cases: dict[str, Json]) -> list[Json]:
        requests = [
            {
                "conf": self.start_cluster(name, case)["HADOOP_CONF_DIR"],
                "scenario": {"conf": self.base_scenario["conf"]} | case,
                "real": bool(self.real_cluster),
            }
            for name, case in cases.items()
        ]
        reply = self.client.send_request({"cases": requests})
        while "inject" in reply:
            assert self.real_cluster
            self.inject_fault(self.real_cluster.env, reply["inject"])
            reply = json.loads(self.client.read_line())
        return list(reply["result"])


def record_transcripts(names: list[str], seed: int, directory: Path) -> None:
    """Writes the real cluster's results to `directory`."""
    for is_ha in (False, True):
        if group := [name for name in names if (name in HA_TRANSCRIPTS) == is_ha]:
            record_on_one_cluster(group, seed, directory)


def record_on_one_cluster(names: list[str], seed: int, directory: Path) -> None:
    with Player(names, is_real=True) as player:
        for name in names:
            if name in FILESYSTEM_TRANSCRIPTS:
                calls = list(operations.generate_calls(name, seed, FILESYSTEM_ROUND_COUNT))
            elif name in JOB_TRANSCRIPTS:
                calls = []
            else:
                calls = [call for call, _ in read_transcript(RECORDINGS / f"{name}.txt")]
            write_transcript(directory / f"{name}.txt", player.play_transcript(name, calls))


def compare_transcripts(names: list[str], directory: Path, comparison: Comparison) -> None:
    """Compares mrsim's results with those in `directory`."""
    with Player(names, is_real=False) as player:
        for name in names:
            real = read_transcript(directory / f"{name}.txt")
            ours = player.play_transcript(name, [call for call, _ in real])
            write_transcript(player.work_directory / f"{name}.txt", ours)
            if name in JOB_TRANSCRIPTS:
                for key in dict(real) | dict(ours):
                    comparison.compare(key, dict(real).get(key), dict(ours).get(key))
                continue
            for number, ((call, expected), (_, actual)) in enumerate(
                zip(real, ours, strict=True), 1
            ):
                suffix = f" {call}" if name in FILESYSTEM_TRANSCRIPTS else ""
                comparison.compare(f"{name}:{number}{suffix}", expected, actual)
