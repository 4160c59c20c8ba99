"""Compares mrsim with real Hadoop 3.5.0. Without a PART it runs all but `cost`.

parts:
  fixtures  records the client's fixtures again on the real jars, and expects no change
  submit    new random submissions on the real client and on ours
  namenode  new random calls on a real NameNode and on ours
  servers   the same calls and jobs on a real cluster and on `mrsim serve`
  presence  the fields that are set in the replies of a real cluster and of `mrsim serve`
  remote    `mrsim submit` and `mrsim job` on a real cluster and on `mrsim serve`
  cost      startup time, time for one job and peak memory, side by side
"""

import argparse
import random
import sys
import time

import cost
import presence
import recorders
import servers
from comparison import Comparison
from processes import create_work_directory

import remote

DEFAULT_PARTS = ["fixtures", "submit", "namenode", "servers", "presence", "remote"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "ci/fidelity", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", metavar="PART", choices=[*DEFAULT_PARTS, "cost"])
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="default: random")
    parser.add_argument("--count", type=int, default=1000, help="submit: the number of submissions")
    parser.add_argument(
        "--only", action="append", choices=servers.TRANSCRIPTS, help="servers: this transcript"
    )
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument(
        "--record", action="store_true", help="servers: only write the real results to fixtures/"
    )
    mode.add_argument(
        "--recorded", action="store_true", help="servers: read the real results from fixtures/"
    )
    return parser.parse_args()


def compare_servers(args: argparse.Namespace, comparison: Comparison) -> None:
    names = [name for name in servers.TRANSCRIPTS if not args.only or name in args.only]
    uses_fixtures = args.record or args.recorded
    directory = servers.RECORDINGS if uses_fixtures else create_work_directory("transcripts")
    if not args.recorded:
        servers.record_transcripts(names, args.seed, directory)
    if not args.record:
        servers.compare_transcripts(names, directory, comparison)
    if not args.record and not args.only:
        comparison.expect_known_differences("servers")
        if not args.recorded:
            comparison.expect_known_differences("live_servers")


def main() -> int:
    args, comparison = parse_arguments(), Comparison()
    for part in args.parts or DEFAULT_PARTS:
        initial_count, start_time = comparison.compared_count, time.monotonic()
        print(f"== {part}, with --seed {args.seed}", flush=True)
        match part:
            case "fixtures":
                recorders.check_fixtures(comparison)
            case "submit":
                recorders.compare_submissions(args.seed, args.count, comparison)
            case "namenode":
                recorders.compare_namenode(args.seed, comparison)
            case "servers":
                compare_servers(args, comparison)
            case "presence":
                presence.compare_presence(comparison)
            case "remote":
                remote.check(comparison)
            case _:
                cost.print_report()
        count, seconds = comparison.compared_count - initial_count, time.monotonic() - start_time
        print(f"{part}: {count} results in {seconds:.0f} s", flush=True)
    print(comparison.format_summary())
    return 1 if comparison.failure_count else 0


if __name__ == "__main__":
    sys.exit(main())
