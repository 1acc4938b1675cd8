"""Measures bbprof's accuracy and speed.

Exits with 1 if a benchmark broke, and otherwise with 3 if a figure missed its goal.
"""

import argparse
import tempfile
import traceback
from collections.abc import Callable
from pathlib import Path

import accuracy
import basics
import cold
import counting
import injection
import limits
import live
import memory
import placement
import plans
import programs
import regulation
import speed
import traffic
from harness import Bench

BENCHMARKS = {function.__name__: function for function in (
    basics.evictor, basics.meters, basics.walks, basics.throttling,
    accuracy.staircase, accuracy.indifferent, accuracy.workloads, accuracy.neighbor,
    speed.trials, speed.paper, speed.haystack, speed.scale, counting.lackey, counting.lure,
    cold.objects, cold.agreement, cold.debian, cold.idle, cold.cachegrind, cold.regression,
    cold.simulation,
    limits.sandbox, limits.growth,
    programs.bzip2, programs.sqlite3, programs.jq, programs.pigz,
    placement.colors, placement.c2is, placement.data, placement.null, placement.run,
    plans.huge, plans.timed, plans.search, plans.gains, plans.nothing, plans.interference,
    live.throughput, live.live_agreement, live.deadline,
    memory.likwid, memory.levels, memory.portrait, traffic.regions,
    regulation.budgets, regulation.overhead,
    injection.control, injection.bound, injection.steering, injection.phases)}


def measure(bench: Bench, benchmarks: dict[str, Callable[[Bench], None]]) -> int:
    """Runs all of them, even after one has broken, and returns the exit status."""
    broken = []
    for name, benchmark in benchmarks.items():
        print(name, flush=True)
        try:
            benchmark(bench)
        except Exception:
            traceback.print_exc()
            broken.append(name)
    print()
    for figure in bench.missed:
        print(f"Missed its goal: {figure}")
    for name in broken:
        print(f"Broke: {name}, so its figures are missing")
    if not broken and not bench.missed:
        print("Every goal was met.")
    return 1 if broken else 3 if bench.missed else 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("names", nargs="*", help=f"of {', '.join(BENCHMARKS)}; default all")
    arguments = parser.parse_args()
    for name in arguments.names:
        if name not in BENCHMARKS:
            parser.error(f"there is no benchmark {name}")

    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(arguments.build, Path(folder))
        checks = {check["name"]: check["detail"]
                  for check in bench.bbprof("doctor").result["checks"]}
        print(f"{checks['machine']}; {checks['kernel']}; load {checks['load']}")
        if "emulated" in checks["machine"]:
            parser.error("an emulator's times are no results")
        return measure(bench, {name: BENCHMARKS[name] for name in arguments.names or BENCHMARKS})


if __name__ == "__main__":
    raise SystemExit(main())
