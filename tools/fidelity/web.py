"""Plays the HTTP calls of a transcript: `USER METHOD SERVICE PATH[#FIELDS] [BODY]`.

tests/recordings/cluster/web.rs documents the format, and replays the same calls.
"""

import http.client
import json
import re
import time
from typing import Any
from urllib.parse import urlsplit

TIMEOUT_S = 60
LOOPBACK_HOSTS = ("127.0.0.1", "localhost")


class HttpPlayer:
    def __init__(self, env: dict[str, str]) -> None:
        self.env = env
        self.application_id = ""

    def play_call(self, call: str) -> str:
        call = call.replace("$A", self.application_id).replace("$HDFS", self.env["MRSIM_HDFS_URL"])
        user, method, service, target, body = [*call.split(" ", 4), ""][:5]
        path, _, fields = target.partition("#")
        url = self.env[f"MRSIM_{service.upper()}_URL"] + path
        if user != "-":
            url += f"{'&' if '?' in path else '?'}user.name={user}"
        if method == "AWAIT":
            status, text = poll_for_text(url, body)
        else:
            status, text = send_http_request(method, url, "" if body.isdigit() else body)
        redirect = ""
        if status == 307:
            location, _, redirect_body = text.partition(" ")
            if body.isdigit():
                body = "".join(chr(ord("a") + index % 23) for index in range(int(body)))
            redirect, (status, text) = (
                f"307 {redirect_body}",
                send_http_request(method, location, body),
            )
        if match := re.search(r'"application-id":"(\w+)"', text):
            self.application_id = match[1]
        return f"{redirect}{status} {canonicalise_json(text, fields.split(',') if fields else [])}"


def poll_for_text(url: str, expected: str) -> tuple[int, str]:
    deadline = time.monotonic() + TIMEOUT_S
    while (
        expected not in (response := send_http_request("GET", url, ""))[1]
        and time.monotonic() < deadline
    ):
        time.sleep(0.1)
    return response


def send_http_request(method: str, url: str, body: str) -> tuple[int, str]:
    """Returns the status and the body. The body of a 307 is prefixed with its Location."""
    parts = urlsplit(url)
    if parts.hostname not in LOOPBACK_HOSTS:
        raise SystemExit(f"{url} is not a loopback URL")
    connection = http.client.HTTPConnection("127.0.0.1", parts.port, timeout=TIMEOUT_S)
    content_type = "application/json" if body.startswith("{") else "application/octet-stream"
    headers = {"Accept": "application/json", "Content-Type": content_type}
    connection.request(method, f"{parts.path}?{parts.query}", body, headers)
    reply = connection.getresponse()
    text = reply.read().decode()
    if reply.status == 307:
        text = f"{reply.headers['Location']} {text}"
    connection.close()
    return reply.status, text


def canonicalise_json(text: str, fields: list[str]) -> str:
    if not text.startswith("{"):
        return text
    value = select_fields(json.loads(text), fields) if fields else json.loads(text)
    return json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False)


def select_fields(value: Any, fields: list[str]) -> Any:  # noqa: ANN401
    """Unwraps the single-key objects around a reply, and keeps only `fields` of the content."""
    if isinstance(value, list):
        return [select_fields(item, fields) for item in value]
    if "RemoteException" in value:
        return value
    if len(value) == 1 and isinstance(inner := next(iter(value.values())), dict | list):
        return select_fields(inner, fields)
    return {field: value[field] for field in fields if field in value}
