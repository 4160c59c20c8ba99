"""Compares results, and checks each difference against the list of known differences."""

import tomllib

from processes import FIXTURES

KNOWN_DIFFERENCES = FIXTURES / "known-differences.toml"
MAX_PRINTED_FAILURES = 400


class Comparison:
    def __init__(self) -> None:
        self.known_names_by_part = {
            part: {*entry["names"] for entry in entries}
            for part, entries in tomllib.loads(KNOWN_DIFFERENCES.read_text())["fidelity"].items()
        }
        self.known_names = {*names for names in self.known_names_by_part.values()}
        self.differing_names = set[str]()
        self.compared_count = self.failure_count = 0

    def compare(self, name: str, expected: object, actual: object) -> None:
        self.compared_count += 1
        if expected != actual:
            self.add_difference(name, f"  Hadoop: {expected!s:.1500}\n  ours:   {actual!s:.1500}")

    def add_difference(self, name: str, details: str) -> None:
        self.differing_names.add(name)
        if name not in self.known_names:
            self.fail(f"{name}\n{details}")

    def expect_known_differences(self, part: str) -> None:
        """Fails for each known difference of `part` that did not occur."""
        for name in sorted(self.known_names_by_part.get(part, set()) - self.differing_names):
            self.fail(f"{name}: listed in {KNOWN_DIFFERENCES.name}, but did not differ")

    def fail(self, message: str) -> None:
        self.failure_count += 1
        if self.failure_count <= MAX_PRINTED_FAILURES:
            print(message, flush=True)

    def format_summary(self) -> str:
        known_count = len(self.differing_names & self.known_names)
        return (
            f"{self.compared_count} results compared: "
            f"{known_count} known differences, {self.failure_count} failures"
        )
