"""Opens the HTML reports in Chromium. Run by tests/interop/browser."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

MARKUP = "<img src=x onerror=\"document.title='injected'\"></title></svg><script>&amp;"
SCENARIO = {
    "name": MARKUP,
    "conf": {"mapreduce.framework.name": "yarn"},
    "files": [{"path": "/in", "size": 100}],
    "jobs": [
        {"name": MARKUP, "inputs": ["/in"], "output": "/out/<b>"},
        {"name": "second", "inputs": ["/in"], "output": "/out/2"},
    ],
    "faults": [{"on": "runner.submit_job", "nth": 1, "do": "lose-reply"}],
}


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def report(browser, tmp_path: Path):
    """Runs a command that finds violations, and opens its page. The page may fetch nothing."""
    page, requests, console_messages = browser.new_page(), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: console_messages.append(message.text))
    html, scenario = tmp_path / "report.html", tmp_path / "scenario.json"

    def open_page(command, *options):
        scenario.write_text(json.dumps(SCENARIO))
        arguments = [os.environ["MRSIM"], command, scenario, "--json", "--html", html, *options]
        result = subprocess.run(arguments, capture_output=True, cwd=tmp_path, check=False)
        assert result.returncode == 1, result.stderr
        page.goto(html.as_uri())
        return page, json.loads(result.stdout)

    yield open_page
    assert (requests, console_messages) == ([html.as_uri()], [])
    assert page.title() == f"{MARKUP} · mrsim"
    assert page.locator("img, script").count() == 0


def read_tile(page, label):
    return int(page.locator(f".tiles li:has(span:text-is('{label}')) b").inner_text())


def get_style(locator, name):
    return locator.first.evaluate(f"node => getComputedStyle(node).{name}")


def test_a_run_shows_its_counts_and_a_lane_for_each_actor(report):
    page, result = report("run")
    assert page.locator("h1").inner_text() == f"FAIL{MARKUP}"
    assert read_tile(page, "violated") == len(result["violations"]) == 2
    assert read_tile(page, "calls") == len(result["calls"])
    lanes = page.locator(".timeline .actor title").all_text_contents()
    first, second = (["client", "master"], ["client", "master", "task"])
    assert lanes == [
        *(f"{MARKUP}: {a}" for a in first),
        *(f"second: {a}" for a in second),
        "cluster",
    ]


def test_faults_and_proofs_are_highlighted_and_link_to_their_events(report):
    page, _ = report("run")
    fault, call = (page.locator(f".timeline a.{kind} .mark") for kind in ("fault", "call"))
    assert fault.count() == 1
    assert get_style(fault, "fill") != get_style(call, "fill")
    assert fault.bounding_box()["width"] > 3 * call.first.bounding_box()["width"]

    proof = page.locator(".events tr.proof")
    assert any("fs.delete" in text for text in proof.all_inner_texts())
    assert page.locator(".timeline .ring").count() == proof.count()
    plain = page.locator(".events tr.call:not(.proof)")
    assert get_style(proof, "backgroundColor") != get_style(plain, "backgroundColor")

    page.locator(".violation a").first.click()
    assert "lose-reply" in page.locator("tr:target").inner_text()


def test_a_run_fits_a_narrow_window(report):
    page, _ = report("run")
    page.set_viewport_size({"width": 800, "height": 600})
    assert page.evaluate("document.documentElement.scrollWidth") <= 800


def test_a_search_shows_its_outcomes_and_findings(report):
    page, result = report("explore", "--depth", "1", "--faults", "error", "--submit-only")
    assert read_tile(page, "schedules") == result["runs"]
    assert read_tile(page, "caller: failure") == result["outcomes"]["reached"]["failure"]
    shown = page.locator("div.violation > b").all_inner_texts()
    assert shown == [finding["invariant"] for finding in result["findings"]]
