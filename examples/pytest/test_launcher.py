"""Regression tests for the launcher in ../launcher. Run: pytest examples/pytest"""

import sys
from pathlib import Path

LAUNCHER = [sys.executable, str(Path(__file__).parent / "../launcher/launcher.py")]


def test_a_failed_job_fails_the_launcher(cluster):
    cluster.next_job(ends="failed")
    status = cluster.run(*LAUNCHER)
    assert (status, cluster.violations(status)) == (1, [])


def test_a_lost_reply_runs_the_job_twice(cluster):
    cluster.add_fault(on="rm.submit", nth=1, do="lose-reply")
    assert cluster.violations(cluster.run(*LAUNCHER)) == ["single-run"]


def test_the_fix_runs_it_once(cluster):
    cluster.add_fault(on="rm.submit", nth=1, do="lose-reply")
    status = cluster.run(*LAUNCHER, "--fixed")
    assert (status, cluster.violations(status)) == (0, [])
