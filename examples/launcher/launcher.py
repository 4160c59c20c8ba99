#!/usr/bin/env python3
"""Submits an application over YARN's REST API and waits for it. It has a real bug.

    mrsim explore examples/launcher/scenario.toml --depth 1 --calls 'rm.*' \
        --faults error,lose-reply --one-shot -- python3 examples/launcher/launcher.py

When the reply to a submission is lost, it starts over with a new id, so the job runs twice.
With --fixed it sends the same id again, which YARN counts as one application.
"""

import json
import os
import sys
import time
import urllib.request
from collections.abc import Callable
from typing import Any

MAX_ATTEMPTS = 4
FINAL_STATES = {"FINISHED", "FAILED", "KILLED"}
# The cluster is on this machine, so a proxy from the environment must not be used.
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def send_request(method: str, path: str, body: object = None) -> Any:  # noqa: ANN401
    rm, user = os.environ["MRSIM_RM_URL"], os.environ["HADOOP_USER_NAME"]
    request = urllib.request.Request(
        f"{rm}/ws/v1/cluster/apps{path}?user.name={user}",
        data=None if body is None else json.dumps(body).encode(),
        headers={"Content-Type": "application/json"},
        method=method,
    )
    with OPENER.open(request, timeout=5) as reply:
        return json.loads(reply.read() or "null")


def call_with_retries(step: Callable[[], str]) -> str:
    for _ in range(MAX_ATTEMPTS - 1):
        try:
            return step()
        except OSError as error:
            print(f"trying again after: {error}", file=sys.stderr)
    return step()


def create_application_id() -> str:
    return str(send_request("POST", "/new-application")["application-id"])


def submit(application: str) -> str:
    context = {
        "application-id": application,
        "application-name": "nightly-report",
        "application-type": "SHELL",
        "resource": {"memory": 1024, "vCores": 1},
        "am-container-spec": {"commands": {"command": "./report.sh"}},
    }
    send_request("POST", "", context)
    return application


def get_final_status(application: str) -> str:
    """Returns an empty string while the application is running."""
    report = send_request("GET", f"/{application}")["app"]
    return str(report["finalStatus"]) if report["state"] in FINAL_STATES else ""


def main() -> int:
    if "--fixed" in sys.argv:
        application_id = call_with_retries(create_application_id)
        application = call_with_retries(lambda: submit(application_id))
    else:
        application = call_with_retries(lambda: submit(create_application_id()))
    while not (status := call_with_retries(lambda: get_final_status(application))):
        time.sleep(5)
    print(application, status)
    return 0 if status == "SUCCEEDED" else 1


if __name__ == "__main__":
    sys.exit(main())
