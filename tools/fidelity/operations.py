"""Seeded filesystem operations by several users, as calls for each protocol.

The generator tracks which paths probably exist, so that most calls hit one and some do not.
"""

import random
from collections.abc import Iterator
from urllib.parse import quote

CALLS_PER_ROUND = 100
USERS = ["hdfs", "ann", "ann", "bob", "bob", "cy"]
NAMES = ["a", "b", "c", "d", "é", "x+y", "k=v"]
QUOTA_DONT_SET = 2**63 - 1

# The method, and the query with a placeholder for each argument.
WEBHDFS_REQUESTS = {
    "mkdirs": "PUT MKDIRS&permission={}",
    "create": "PUT CREATE&permission={}&overwrite={}&replication={}&blocksize=1048576 {}",
    "append": "POST APPEND {}",
    "read": "GET OPEN&offset={}&length={}",
    "rename": "PUT RENAME&destination={}",
    "delete": "DELETE DELETE&recursive={}",
    "status": "GET GETFILESTATUS",
    "list": "GET LISTSTATUS",
    "summary": "GET GETCONTENTSUMMARY",
    "checksum": "GET GETFILECHECKSUM",
    "blocks": "GET GETFILEBLOCKLOCATIONS#offset,length,corrupt",
    "setrep": "PUT SETREPLICATION&replication={}",
    "truncate": "POST TRUNCATE&newlength={}",
    "chmod": "PUT SETPERMISSION&permission={}",
    "chown": "PUT SETOWNER&owner={}&group={}",
    "times": "PUT SETTIMES&modificationtime={}&accesstime={}",
    "quota": "PUT SETQUOTA&namespacequota={}&storagespacequota={}",
    "access": "GET CHECKACCESS&fsaction={}",
    "concat": "POST CONCAT&sources={}",
}


class Round:
    """Operations below one directory of their own, as `USER OPERATION PATH ARGUMENT...`."""

    def __init__(self, root: str, rng: random.Random) -> None:
        self.root, self.rng = root, rng
        self.directories, self.files = [root], list[str]()

    def generate_operations(self) -> Iterator[str]:
        yield f"hdfs mkdirs {self.root} 755"
        yield f"hdfs chmod {self.root} 777"
        for _ in range(CALLS_PER_ROUND - 4):
            operation = self.rng.choice(
                [*WEBHDFS_REQUESTS, *["create"] * 4, *["mkdirs"] * 2, "chmod"]
            )
            needs_superuser = operation in ("quota", "chown") and self.rng.random() < 0.6
            user = "hdfs" if needs_superuser else self.rng.choice(USERS)
            yield f"{user} {operation} {self.choose_arguments(operation)}"
        yield f"hdfs list {self.root}"
        yield f"hdfs summary {self.root}"

    def choose_arguments(self, operation: str) -> str:
        pick = self.rng.choice
        mode = pick(["777", "777", "1777", "775", "755", "750", "700", "666", "644"])
        flag, size = pick(["true", "false"]), pick([0, 1, 30, 700, 3000])
        match operation:
            case "mkdirs":
                return f"{self.create_path(self.directories)} {mode}"
            case "create":
                path = self.create_path(self.files)
                return f"{path} {pick([666, 644, 600])} {flag} {pick([1, 3])} {size}"
            case "append":
                return f"{self.choose_file()} {size}"
            case "read":
                return f"{self.choose_file()} {pick([0, 0, 1, 25, 600, 9000])} {pick([1, 12])}"
            case "rename":
                return (
                    f"{self.choose_descendant()} {pick([self.create_path([]), self.choose_path()])}"
                )
            case "delete":
                return f"{self.choose_descendant()} {flag}"
            case "setrep":
                return f"{self.choose_file()} {pick([1, 2, 3, 600])}"
            case "truncate":
                # Inside a block, a real truncation ends only after a DataNode's next heartbeat.
                return f"{self.choose_file()} {pick([0, 0, 99999])}"
            case "chmod":
                return f"{self.choose_descendant()} {mode}"
            case "chown":
                return f"{self.choose_path()} {pick(['ann -', 'cy ops', '- staff', '- ops'])}"
            case "times":
                return f"{self.choose_path()} {pick([-1, 5])} {pick([-1, 7])}"
            case "quota":
                path = self.choose_descendant()
                return f"{path} {pick([-1, 1, 3, 9])} {pick([QUOTA_DONT_SET, 2**40])}"
            case "access":
                return f"{self.choose_path()} {pick(['r--', '-w-', '--x', 'rwx'])}"
            case "concat":
                return f"{self.choose_file()} {self.choose_file()}"
            case "checksum" | "blocks":
                return self.choose_file()
            case _:
                return self.choose_path()

    def create_path(self, known_paths: list[str]) -> str:
        parent = self.rng.choice(
            [self.root, self.rng.choice(self.directories)] * 6 + [self.choose_file()]
        )
        path = f"{parent}/{self.rng.choice(NAMES)}{self.rng.randrange(3)}"
        known_paths.append(path)
        return path

    def choose_path(self) -> str:
        return self.rng.choice(self.directories + self.files)

    def choose_descendant(self) -> str:
        return self.rng.choice([*self.directories[1:], *self.files, f"{self.root}/absent"])

    def choose_file(self) -> str:
        return (
            self.rng.choice(self.files)
            if self.files and self.rng.random() < 0.9
            else self.choose_path()
        )


def generate_calls(service: str, seed: int, round_count: int) -> Iterator[str]:
    """`service` is hdfs or webhdfs for Hadoop's client, or http for bare WebHDFS requests."""
    rng = random.Random(f"{service} {seed}")
    for number in range(round_count):
        for line in Round(f"/data/{service}/{number}", rng).generate_operations():
            user, operation, path, *arguments = line.split()
            if service != "http":
                yield " ".join([user, service, operation, path, *arguments])
                continue
            method, query = WEBHDFS_REQUESTS[operation].split(" ", 1)
            values = ("" if word == "-" else quote(word) for word in arguments)
            yield f"{user} {method} webhdfs /webhdfs/v1{quote(path)}?op={query.format(*values)}"
