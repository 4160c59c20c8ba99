"""What HdfsCLI's tests import as `test.util`. Run it to write the data files that they read."""

import json
import os
from pathlib import Path
from typing import ClassVar

import fastavro
from hdfs import InsecureClient

SCHEMA = {
    "type": "record",
    "name": "test.Weather",
    "fields": [
        {"name": "station", "type": "string"},
        {"name": "time", "type": "long"},
        {"name": "temp", "type": "int"},
    ],
}
RECORDS = [{"station": f"s{n % 2}", "time": 3600 * n, "temp": 7 * n - 10} for n in range(5)]


class _IntegrationTest:
    """Gives each test a client whose root directory is empty."""

    client: ClassVar[InsecureClient]

    @classmethod
    def setup_class(cls) -> None:
        url, user = os.environ["MRSIM_WEBHDFS_URL"], os.environ["HADOOP_USER_NAME"]
        cls.client = InsecureClient(url, user=user, root=f"/user/{user}/{cls.__name__}")

    @classmethod
    def teardown_class(cls) -> None:
        cls.client.delete("", recursive=True)

    def setup_method(self) -> None:
        self.client.delete("", recursive=True)
        self.client.makedirs("")

    def _write(self, path: str, data: bytes | str, encoding: str | None = None) -> None:
        self.client.write(path, data, encoding=encoding)

    def _read(self, path: str, encoding: str | None = None) -> bytes | str:
        with self.client.read(path, encoding=encoding) as reader:
            content: bytes | str = reader.read()
        return content

    def _exists(self, path: str) -> bool:
        return self.client.status(path, strict=False) is not None


def write_data(directory: Path) -> None:
    directory.mkdir()
    (directory / "weather.avsc").write_text(json.dumps(SCHEMA))
    (directory / "weather.jsonl").write_text("".join(f"{json.dumps(it)}\n" for it in RECORDS))
    with (directory / "weather.avro").open("wb") as avro:
        fastavro.writer(avro, SCHEMA, RECORDS)


if __name__ == "__main__":
    write_data(Path(__file__).parent / "dat")
