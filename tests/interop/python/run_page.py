"""Runs the code blocks of a Markdown page in a directory: run_page.py PAGE DIRECTORY

- A block whose first line is a comment with only a file's name is saved as that file.
- Each line of an `sh` block is run, and so is each `$ ` line of a `console` block. The lines under
  it must appear in its output, in order; `...` stands for any text.
- A command must exit with 0, unless it ends in `# exits N`.
- `cargo` commands and Rust blocks are left to `ci/test`. Any other block is an error.
"""

import re
import subprocess
import sys
from pathlib import Path

BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
FILE_NAME = re.compile(r"(?:#|//) ([\w./-]+)\n")


def run_command(command: str, expected_lines: list[str], directory: Path) -> None:
    if command.startswith("cargo "):
        print(f"not run: {command}")
        return
    print(f"$ {command}", flush=True)
    result = subprocess.run(
        ["bash", "-e", "-o", "pipefail", "-c", command],
        cwd=directory,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    expected_status = re.search(r"# exits (\d+)$", command)
    if result.returncode != (int(expected_status[1]) if expected_status else 0):
        sys.exit(f"{result.stdout}FAILED: exit status {result.returncode}")
    lines = iter(result.stdout.splitlines())
    for line in expected_lines:
        pattern = re.compile(".*".join(map(re.escape, line.split("..."))))
        if line != "..." and not any(map(pattern.fullmatch, lines)):
            sys.exit(f"{result.stdout}FAILED: the output lacks the line: {line}")


def run_block(language: str, text: str, directory: Path) -> None:
    joined = text.replace("\\\n", "")
    if name := FILE_NAME.match(text):
        (directory / name[1]).write_text(text)
    elif language == "sh":
        for command in filter(None, joined.splitlines()):
            run_command(command, [], directory)
    elif language == "console" and text.startswith("$ "):
        for session in re.split(r"^\$ ", joined, flags=re.MULTILINE)[1:]:
            command, *expected_lines = session.splitlines()
            run_command(command, expected_lines, directory)
    elif language != "rust":
        sys.exit(f"{text}FAILED: nothing checks this `{language}` block")


def main() -> None:
    page, directory = map(Path, sys.argv[1:])
    blocks = BLOCK.findall(page.read_text())
    if not blocks:
        sys.exit(f"FAILED: {page} has no blocks")
    for language, text in blocks:
        run_block(language, text, directory)


if __name__ == "__main__":
    main()
