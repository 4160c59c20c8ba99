#!/usr/bin/env python3
"""A small runner that speaks mrsim's runner protocol: see docs/runner-protocol.md.

    mrsim verify -- python3 examples/runner.py

It runs each job's word count on a thread, on the local disk.
"""

from __future__ import annotations

import itertools
import json
import shutil
import sys
import threading
import time
from collections import Counter
from pathlib import Path
from typing import Any

FRAMEWORK = "example"
UNSUPPORTED = "java.lang.UnsupportedOperationException"

type Json = dict[str, Any]


def to_local_path(path: str) -> Path:
    return Path(path.removeprefix("file:"))


def get_time_ms() -> int:
    return time.time_ns() // 1_000_000


class Job:
    """One job, which starts in the constructor."""

    def __init__(self, params: Json) -> None:
        self.params = params
        self.killed = threading.Event()
        self.line_count = 0
        self.status: Json = {key: params[key] for key in ("job", "name", "user")}
        self.status |= {"state": "RUNNING", "start_time": get_time_ms()}
        threading.Thread(target=self.run, daemon=True).start()

    def run(self) -> None:
        try:
            final_status = self.execute()
        except (OSError, RuntimeError) as error:
            final_status = {"state": "FAILED", "failure_info": str(error)}
        shutil.rmtree(to_local_path(self.params["dir"]), ignore_errors=True)
        # One assignment, so that a concurrent request never sees a partial update.
        self.status = self.status | final_status | {"finish_time": get_time_ms()}

    def execute(self) -> Json:
        if self.params["intent"] == "fail":
            raise RuntimeError("this job is meant to fail")
        if self.params["intent"] == "wait":
            self.killed.wait()
            return {"state": "KILLED"}
        files = [
            file
            for directory in self.params["inputs"]
            for file in to_local_path(directory).iterdir()
        ]
        lines = [line for file in files for line in file.read_text().splitlines()]
        counts = sorted(Counter(word for line in lines for word in line.split()).items())
        output = to_local_path(self.params["output"])
        output.mkdir()
        (output / "part-r-00000").write_text("".join(f"{word}\t{n}\n" for word, n in counts))
        (output / "_SUCCESS").touch()
        self.line_count = len(lines)
        return {"state": "SUCCEEDED", "map_progress": 1, "reduce_progress": 1}


class Provider:
    """Has a method for each request that it supports. All of its runners share the jobs."""

    def __init__(self) -> None:
        self.tracker_id = get_time_ms()
        self.job_numbers = itertools.count(1)
        self.user = ""
        self.confs: list[Json] = []
        self.jobs: dict[str, Job] = {}

    def hello(self, params: Json) -> Json:
        self.user = params["user"]
        return {"protocol": 1, "name": "the example runner", "framework": FRAMEWORK}

    def create(self, params: Json) -> Json | None:
        if params["conf"]["mapreduce.framework.name"] != FRAMEWORK:
            return None
        self.confs.append(params["conf"])
        return {"runner": len(self.confs) - 1}

    def system_dir(self, _: Json) -> str:
        return "file:/"

    def staging_dir(self, params: Json) -> str:
        root = self.confs[params["runner"]]["mapreduce.jobtracker.staging.root.dir"]
        return f"file:{root}/{self.user}/.staging"

    def new_job_id(self, _: Json) -> str:
        return f"job_{self.tracker_id}_{next(self.job_numbers):04}"

    def queue_admins(self, _: Json) -> str:
        return "*"

    def submit_job(self, params: Json) -> Json:
        job = self.jobs[params["job"]] = Job(params)
        return job.status

    def job_status(self, params: Json) -> Json | None:
        job = self.jobs.get(params["job"])
        return job.status if job else None

    def kill_job(self, params: Json) -> None:
        if job := self.jobs.get(params["job"]):
            job.killed.set()

    def counters(self, params: Json) -> Json | None:
        job = self.jobs.get(params["job"])
        group = "org.apache.hadoop.mapreduce.TaskCounter"
        return {group: {"MAP_INPUT_RECORDS": job.line_count}} if job else None

    def all_jobs(self, _: Json) -> list[Json]:
        return [job.status for job in self.jobs.values()]


def serve(provider: Provider) -> None:
    for line in sys.stdin:
        request = json.loads(line)
        reply = {"id": request["id"]}
        if method := getattr(provider, request["method"], None):
            reply["result"] = method(request["params"])
        else:
            reply["error"] = {"class": UNSUPPORTED, "message": request["method"]}
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    serve(Provider())
