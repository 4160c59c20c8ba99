"""Submits an application and polls it. Arguments: the interval in seconds, and the most polls.

It prints the number of polls, the last status, and the seconds that passed on its own clock.
"""

import json
import os
import sys
import time
import urllib.request

OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def send_request(path: str, body: object = None) -> bytes:
    url = f"{os.environ['MRSIM_RM_URL']}/ws/v1/cluster/apps{path}?user.name=alice"
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(url, data, {"Content-Type": "application/json"})
    with OPENER.open(request, timeout=5) as reply:
        return bytes(reply.read())


interval, max_poll_count, start = int(sys.argv[1]), int(sys.argv[2]), time.time()
application = json.loads(send_request("/new-application", {}))["application-id"]
context = {
    "application-id": application,
    "resource": {"memory": 1024, "vCores": 1},
    "am-container-spec": {"commands": {"command": "true"}},
}
send_request("", context)
poll_count, status = 0, "UNDEFINED"
while status == "UNDEFINED" and poll_count < max_poll_count:
    if interval:
        time.sleep(interval)
    status = json.loads(send_request(f"/{application}"))["app"]["finalStatus"]
    poll_count += 1
print(poll_count, status, int(time.time() - start))
