"""Measures the sandbox's overhead, and how bbprof's cost scales with the target's size."""

import os
import statistics
import subprocess
from pathlib import Path

from harness import Bench

# The last release without a sandbox.
BASELINE = "863458c"
PAIRS = 15
LASTING = ("--no-plot", "--regions=stack", "./lasting", "work", "--")
HARMLESS = {
    "staircase, rewound": ("--regions=heap", "./staircase", "staircase"),
    "hashjoin, forked": ("--regions=heap", "./hashjoin", "hashjoin"),
    "with system calls": ("-n100", "--regions=stack", "./harmless", "work", "--", "calls"),
    "with a thread": ("-n20", "--regions=stack", "./harmless", "work", "--", "thread"),
}


def build_baseline(bench: Bench) -> str:
    source = bench.folder / "baseline"
    source.mkdir()
    archive = subprocess.run(["git", "archive", BASELINE], cwd=Path(__file__).parent.parent,
                             check=True, capture_output=True).stdout
    subprocess.run(["tar", "x"], cwd=source, input=archive, check=True)
    subprocess.run(["make", "-s", f"-j{os.cpu_count()}", "BUILD=build", "build/bbprof"], cwd=source,
                   check=True, capture_output=True)
    return "baseline/build/bbprof"


def sandbox(bench: Bench) -> None:
    """Compares the runtime with that of BASELINE, for the same trials.

    The two versions alternate, because the speed of the machine drifts.
    """
    baseline = build_baseline(bench)
    for name, words in HARMLESS.items():
        command = ("profile", "--no-plot", "--exhaustive", "-n1", *words)
        ratios = [bench.run("./bbprof", *command)[1] / bench.run(baseline, *command)[1]
                  for _ in range(PAIRS)]
        ratio = statistics.median(ratios)
        bench.report(f"{name}: time over that of {BASELINE}",
                     f"{ratio:.3f} ({min(ratios):.2f} to {max(ratios):.2f})", "<= 1.05",
                     ratio <= 1.05)


def seconds_per_trial(bench: Bench, mode: str) -> float:
    run = bench.bbprof("profile", "--exhaustive", "-n5", "--no-allocations", *LASTING, mode)
    return run.seconds / int(run.result["trials"])


def growth(bench: Bench) -> None:
    ratio = seconds_per_trial(bench, "threads") / seconds_per_trial(bench, "few-threads")
    bench.report("a trial with 200 threads, over one with 50", f"{ratio:.1f}", "<= 5", ratio <= 5)
    ratio = seconds_per_trial(bench, "reserve") / seconds_per_trial(bench, "plain")
    bench.report("with 16 TiB reserved, over without", f"{ratio:.2f}", "<= 2", ratio <= 2)
    seconds = bench.bbprof("profile", "-n1", *LASTING, "allocations").seconds
    bench.report("with two million allocations", f"{seconds:.1f} s", "< 5 s", seconds < 5)
    seconds = bench.bbprof("profile", "--time-limit=8s", "-n100", *LASTING, "slow").seconds
    bench.report("calls of 0.4 s past --time-limit 8s", f"{(seconds - 8) / 0.4:.1f}",
                 "one, and the real run", seconds - 8 <= 2.25 * 0.4)
