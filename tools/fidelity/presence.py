"""Compares which fields are set in the replies of the real servers and of `mrsim serve`.

mrsim.presence.PresenceProbe makes the requests and decodes the replies. A field is named by its
protobuf message, or by the key of its JSON object, so one cause gives one difference however
many replies it affects.
"""

import json
import os
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from comparison import Comparison
from processes import TIMEOUT_S, Json, build_java_command
from servers import Player, load_toml

SCENARIO = {
    "behavior": {"run_time": "5h"},
    "jobs": [
        {"name": "running", "behavior": {"map_time": "5h"}},
        {"name": "failed", "behavior": {"ends": "failed"}},
    ],
}
MAX_PRINTED_REPLIES = 4

# The step, the reply, and then the keys that lead to the field.
type FieldPath = tuple[str, ...]


class Field(NamedTuple):
    name: str
    value: object


def walk_fields(path: FieldPath, value: object) -> Iterator[tuple[FieldPath, Field]]:
    """Yields every field below `value`. The items of a list share one path."""
    if isinstance(value, list):
        for item in value:
            yield from walk_fields(path, item)
    elif isinstance(value, dict):
        owner = value.get("@type", path[-1] if len(path) > 2 else "JSON")
        for key, child in value.items():
            if key != "@type":
                yield (*path, key), Field(f"{owner}.{key}", child)
                yield from walk_fields((*path, key), child)


def index_fields(replies: list[Json]) -> dict[FieldPath, Field]:
    fields: dict[FieldPath, Field] = {}
    for reply in replies:
        path = reply["step"], reply["name"]
        fields[path] = Field(": ".join(path), reply["body"])
        fields.update(walk_fields(path, reply["body"]))
    return fields


def run_probe(is_real: bool) -> list[Json]:
    with Player(["presence"], is_real) as player:
        env = player.start_cluster("presence", load_toml("tokens") | SCENARIO)
        output = player.work_directory / "replies.json"
        command = build_java_command(
            "CLIENT_CP", output.parent, "mrsim.presence.PresenceProbe", output
        )
        log_path = output.with_name("probe.log")
        with log_path.open("w") as log:
            env = os.environ | env | {"HADOOP_USER_NAME": "hdfs"}
            result = subprocess.run(command, env=env, stdout=log, stderr=log, timeout=TIMEOUT_S)
        if result.returncode:
            raise SystemExit(f"PresenceProbe exited with {result.returncode}; see {log_path}")
        return list(json.loads(output.read_text()))


def check_step_outcomes(real_replies: list[Json], comparison: Comparison) -> None:
    """A step that fails on the real servers by mistake would compare only an error's fields."""
    for reply in real_replies:
        is_error = reply["name"].startswith(("exception", "HTTP 3", "HTTP 4", "HTTP 5"))
        if is_error and not reply["step"].startswith("error"):
            comparison.fail(f"presence: a step failed on the real cluster: {reply!s:.400}")


def find_failed_steps(replies: list[Json]) -> set[str]:
    return {reply["step"] for reply in replies if reply["name"] == "exception"}


def compare_replies(real: list[Json], ours: list[Json], comparison: Comparison) -> None:
    check_step_outcomes(real, comparison)
    # If a step fails on one side only, that is its one difference.
    diverged = find_failed_steps(real) ^ find_failed_steps(ours)
    real_fields, our_fields = (
        index_fields([it for it in side if it["step"] not in diverged or it["name"] == "exception"])
        for side in (real, ours)
    )
    comparison.compared_count += len(real_fields.keys() & our_fields.keys())
    sides = [("missing", real_fields, our_fields), ("extra", our_fields, real_fields)]
    for kind, fields, other_fields in sides:
        paths_by_name = defaultdict(list)
        for path, field in fields.items():
            # Only the outermost field that one side lacks is a difference.
            if path not in other_fields and (len(path) == 2 or path[:-1] in other_fields):
                paths_by_name[field.name].append(path)
        for name, paths in sorted(paths_by_name.items()):
            lines = [
                f"  in {' / '.join(path[:2])}: {json.dumps(fields[path].value):.600}"
                for path in paths[:MAX_PRINTED_REPLIES]
            ]
            details = "\n".join([f"  replies affected: {len(paths)}", *lines])
            comparison.add_difference(f"{kind} {name}", details)
    comparison.expect_known_differences("presence")


def compare_presence(comparison: Comparison) -> None:
    compare_replies(run_probe(is_real=True), run_probe(is_real=False), comparison)
