"""fsspec against WebHDFS."""

import os
import random
from urllib.parse import urlsplit

import fsspec
import pytest

SERVER = urlsplit(os.environ["MRSIM_WEBHDFS_URL"])
ADDRESS = {"host": SERVER.hostname, "port": SERVER.port, "user": os.environ["HADOOP_USER_NAME"]}


@pytest.fixture
def fs():
    return fsspec.filesystem("webhdfs", **ADDRESS)


def test_fsspec_writes_in_parts_and_reads_ranges(fs):
    data = random.Random(1).randbytes(9_000_000)
    with fs.open("/parts/data", "wb") as file:
        for start in range(0, len(data), 1_000_000):
            file.write(data[start : start + 1_000_000])
    assert fs.cat_file("/parts/data") == data
    assert fs.cat_file("/parts/data", 5_000_001, 5_000_100) == data[5_000_001:5_000_100]
    assert fs.content_summary("/parts")["length"] == len(data)


@pytest.mark.parametrize("name", ["a b", "a+b", "50%", "%2B", "a;b=c&d", "naïve 日本"])
def test_fsspec_keeps_special_characters_in_names(fs, name):
    fs.pipe_file("/special/new", b"text")
    fs.mv("/special/new", f"/special/{name}")
    assert fs.ls("/special", detail=False) == [f"/special/{name}"]
    assert fs.cat_file(f"/special/{name}") == b"text"
    fs.rm("/special", recursive=True)


def test_fsspec_commits_copies_and_changes_attributes(fs):
    fs.makedirs("/changed")
    with fs.transaction:
        fs.pipe_file("/changed/first", b"text")
    fs.cp_file("/changed/first", "/changed/second")
    fs.chmod("/changed/second", "600")
    fs.set_replication("/changed/second", 2)
    info = fs.info("/changed/second")
    assert (info["size"], info["permission"], info["replication"]) == (4, "600", 2)
    assert fs.ukey("/changed/first") == fs.ukey("/changed/second")
    assert fs.home_directory() == f"/user/{ADDRESS['user']}"


def test_fsspec_distinguishes_missing_from_forbidden(fs):
    with pytest.raises(FileNotFoundError):
        fs.info("/missing")
    with pytest.raises(PermissionError):
        fsspec.filesystem("webhdfs", **{**ADDRESS, "user": "mallory"}).mkdir("/forbidden")
