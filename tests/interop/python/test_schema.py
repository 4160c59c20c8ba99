"""The schema accepts every scenario in the project, and rejects what the parser rejects."""

import json
import os
import subprocess
import tomllib
from pathlib import Path

import pytest
from jsonschema import Draft7Validator

ROOT = Path(__file__).parents[3]
PATTERNS = ["fixtures/*.*", "fixtures/field/*", "examples/*/*.toml", "tests/interop/rest/*.toml"]
SCENARIOS = sorted(path for pattern in PATTERNS for path in ROOT.glob(pattern))


def run_mrsim(*arguments):
    command = [os.environ["MRSIM"], *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.fixture(scope="module")
def validator():
    schema = json.loads(run_mrsim("schema").stdout)
    Draft7Validator.check_schema(schema)
    return Draft7Validator(schema)


def test_every_scenario_is_valid(validator):
    assert len(SCENARIOS) > 25
    for path in SCENARIOS:
        parse = json.loads if path.suffix == ".json" else tomllib.loads
        validator.validate(parse(path.read_text()))


def test_every_recorded_submission_is_valid(validator):
    recordings = sorted(ROOT.glob("fixtures/hadoop/submit/*.json"))
    assert recordings
    for path in recordings:
        validator.validate(json.loads(path.read_text())["scenario"])


@pytest.mark.parametrize(
    ("keys", "valid"),
    [
        ({"$schema": "./mrsim.schema.json"}, True),
        ({"files": {"path": "/a", "size": "1.5 GB", "mode": 644}}, True),
        ({"conf": {"a": {"b": 1, "c": True}, "d.e": "f"}}, True),
        ({"fualts": []}, False),
        ({"seed": -1}, False),
        ({"deadline": 30}, False),
        ({"conf": {"a": [1]}}, False),
        ({"files": [{"size": 1}]}, False),
        ({"files": [{"path": "/a", "size": "big"}]}, False),
        ({"files": [{"path": "/a", "mode": "rwx"}]}, False),
        ({"files": [{"path": "/a", "hosts": ["h1", "h2"]}]}, False),
        ({"faults": [{"on": "rm.sumbit", "do": "error"}]}, False),
        ({"faults": [{"on": "rm.submit"}]}, False),
        ({"expect": {"violations": ["no-orfan"]}}, False),
    ],
)
def test_the_schema_agrees_with_the_parser(validator, tmp_path, keys, valid):
    scenario = {"jobs": [{}], **keys}
    (tmp_path / "s.json").write_text(json.dumps(scenario))
    assert validator.is_valid(scenario) == valid
    assert (run_mrsim("run", tmp_path / "s.json").returncode != 2) == valid
