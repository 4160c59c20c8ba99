"""Drives the cluster that `mrsim exec` serves with yarn-api-client."""

import os
import sys
import time
from collections.abc import Callable
from typing import Any

from requests import ConnectionError as HttpConnectionError
from yarn_api_client import ResourceManager
from yarn_api_client.auth import SimpleAuth
from yarn_api_client.errors import APIError

USER = os.environ["HADOOP_USER_NAME"]
MAX_POLLS = 50


def wait_until[T](attempt: Callable[[], T | None]) -> T:
    for _ in range(MAX_POLLS):
        if result := attempt():
            return result
        time.sleep(1)
    raise AssertionError(f"the condition was still false after {MAX_POLLS} polls")


def submit(rm: ResourceManager, name: str) -> str:
    response = rm.cluster_new_application().data
    app: str = response["application-id"]
    rm.cluster_submit_application(
        {
            "application-id": app,
            "application-name": name,
            "application-type": "SPARK",
            "application-tags": {"tag": [name]},
            "am-container-spec": {"commands": {"command": "true"}},
            "resource": {"memory": 1024, "vCores": 1},
        }
    )
    return app


def wait_for_state(rm: ResourceManager, app: str, state: str) -> dict[str, Any]:
    wait_until(lambda: rm.cluster_application_state(app).data["state"] == state)
    return dict(rm.cluster_application(app).data["app"])


def check_single_manager() -> None:
    rm = ResourceManager([os.environ["MRSIM_RM_URL"]], auth=SimpleAuth(USER))
    report = wait_for_state(rm, submit(rm, "quick"), "FINISHED")
    assert (report["finalStatus"], report["user"]) == ("SUCCEEDED", USER), report

    app = submit(rm, "endless")
    wait_for_state(rm, app, "RUNNING")
    assert rm.cluster_metrics().data["clusterMetrics"]["appsRunning"] == 1
    assert rm.cluster_scheduler_queue("default")["numApplications"] == 1
    assert len(rm.cluster_nodes(states=["RUNNING"]).data["nodes"]["node"]) == 4
    listed = rm.cluster_applications(application_tags=["endless"]).data["apps"]["app"]
    assert [found["id"] for found in listed] == [app]
    wait_until(lambda: rm.cluster_application_kill(app).data["state"] == "KILLED")
    assert wait_for_state(rm, app, "KILLED")["finalStatus"] == "KILLED"
    try:
        rm.cluster_application("application_1_0001")
    except APIError as error:
        assert "status: 404" in str(error), error
    else:
        raise AssertionError("an unknown application was found")


def check_failover() -> None:
    first, second = os.environ["MRSIM_RM_URL"], os.environ["MRSIM_RM2_URL"]

    def get_ha_state(rm: ResourceManager) -> str:
        return str(rm.cluster_information().data["clusterInfo"]["haState"])

    def reconnect() -> ResourceManager | None:
        try:
            return ResourceManager()
        except Exception as error:
            assert str(error) == "No active RMs found", error
            return None

    # The client follows the standby's redirects, so either address leads to the active one.
    assert get_ha_state(ResourceManager([second, first])) == "STANDBY"
    rm = ResourceManager()
    assert (rm.get_active_endpoint(), get_ha_state(rm)) == (first, "ACTIVE")
    app = submit(ResourceManager([second], auth=SimpleAuth(USER)), "survivor")
    try:
        wait_for_state(rm, app, "FINISHED")
    except HttpConnectionError:
        rm = wait_until(reconnect)
    else:
        raise AssertionError("the failover did not close the connection")
    assert get_ha_state(ResourceManager([second])) == "ACTIVE"
    assert wait_for_state(rm, app, "FINISHED")["finalStatus"] == "SUCCEEDED"


if __name__ == "__main__":
    {"single": check_single_manager, "failover": check_failover}[sys.argv[1]]()
