"""Compares "bbprof roi" with valgrind's DHAT and with plain builds."""

import json
import os
import re
import statistics
from dataclasses import dataclass
from pathlib import Path

from harness import Bench, Result

SOURCES = Path(__file__).resolve().parent / "regions"
# Without -g and -march, since valgrind 3.19 reads no DWARF 5 and runs no AVX-512.
FLAGS = ("-O2", "-w", "-D_GNU_SOURCE", "-Iroi/include", "-lm")
RUN_NS = 0.4e9
MIN_ROUNDS = 200
# How often the plain and the instrumented build alternate. Many short runs cancel drift in the
# machine's speed best, so long runs are used only where sampling needs them.
LONG_TURNS = 11
SHORT_TURNS = 31


@dataclass
class Outcome:
    """One workload's errors and costs, as fractions."""

    bytes_error: float
    bandwidth_error: float
    uncorrected_error: float
    sampled_bandwidth_error: float
    sampled_overhead: float
    overhead: float
    valgrind: float


def build(bench: Bench, source: Path) -> None:
    cxx = source.suffix == ".cc"
    flags = [*FLAGS, *(["-fopenmp"] if "#pragma omp" in source.read_text() else []),
             *(["-std=c++17"] if cxx else [])]
    bench.run(os.environ.get("BBPROF_CLANG", "clang-19"),
              f"--driver-mode={'g++' if cxx else 'gcc'}", source.name, *flags, "-o", "plain")
    bench.run("./bbprof", "c++" if cxx else "cc", source.name, *flags, "-o", "counting")


def own_report(output: str) -> tuple[float, str]:
    """Returns the time in nanoseconds and the checksum that a workload prints."""
    words = output.split()
    return float(words[0]), words[1]


def dhat(bench: Bench, rounds: int) -> tuple[float, float]:
    """Returns the heap bytes and the nanoseconds per round under DHAT.

    The bytes of a run with no rounds are subtracted, to exclude the workload's setup.
    """
    def run(count: int) -> tuple[int, float]:
        output, _ = bench.run("env", "OMP_WAIT_POLICY=passive", "valgrind", "--tool=dhat",
                              "--dhat-out-file=/dev/null", "--log-file=dhat.log", "./plain",
                              str(count))
        totals = re.findall(r"(?:Reads|Writes): +([\d,]+)", (bench.folder / "dhat.log").read_text())
        return sum(int(total.replace(",", "")) for total in totals), own_report(output)[0]

    whole, time_ns = run(rounds)
    return (whole - run(0)[0]) / rounds, time_ns / rounds


def watch(bench: Bench, rounds: int, period: int) -> tuple[Result, float, str]:
    output, _ = bench.run("./bbprof", "roi", "--no-plot", f"--sample={period}", "./counting",
                          "--", str(rounds))
    region = json.loads((bench.folder / "bbprof-roi.json").read_text())["regions"][0]
    return region, *own_report(output)


def heap_bytes(region: Result) -> float:
    return float(region["heap_bytes_read"] + region["heap_bytes_written"])


def compare(bench: Bench, true_bytes: float, rounds: int, period: int, turns: int) -> list[float]:
    """Alternates the plain and the instrumented build, and returns four medians.

    They are the error of the bandwidth, that error without the correction for overhead, the
    overhead, and the nanoseconds per round of the plain build.
    """
    rows = []
    for _ in range(turns):
        plain_ns, plain_check = own_report(bench.run("./plain", str(rounds))[0])
        region, own_ns, check = watch(bench, rounds, period)
        if check != plain_check:
            raise RuntimeError("the instrumented program computes something else")
        true_rate = true_bytes * rounds / plain_ns
        rows.append((heap_bytes(region) / region["time_ns"] / true_rate - 1,
                     heap_bytes(region) / region["raw_time_ns"] / true_rate - 1,
                     own_ns / plain_ns - 1, plain_ns / rounds))
    return [statistics.median(column) for column in zip(*rows)]


def measure(bench: Bench) -> Outcome:
    round_ns = own_report(bench.run("./plain", "20")[0])[0] / 20
    rounds = max(int(RUN_NS / round_ns), MIN_ROUNDS)
    few = rounds // 10
    true_bytes, valgrind_ns = dhat(bench, few)
    bytes_error = heap_bytes(watch(bench, few, 1)[0]) / few / true_bytes - 1
    error, uncorrected, overhead, plain_ns = compare(bench, true_bytes, few, 1, SHORT_TURNS)
    sampled_error, _, sampled_overhead, _ = compare(bench, true_bytes, rounds, 100, LONG_TURNS)
    return Outcome(bytes_error, error, uncorrected, sampled_error, sampled_overhead, overhead,
                   valgrind_ns / plain_ns)


def mean_size(values: list[float]) -> float:
    return statistics.mean(abs(value) for value in values)


def mean_overhead(values: list[float]) -> float:
    return statistics.geometric_mean(1 + value for value in values) - 1


def regions(bench: Bench) -> None:
    for source in SOURCES.iterdir():
        (bench.folder / source.name).write_text(source.read_text())
    outcomes = []
    print(f"  {'':<12} heap bytes  bandwidth  uncorrected  at 1%   overhead at 1%  at 100%  DHAT")
    for source in sorted(SOURCES.glob("*.c*")):
        build(bench, source)
        outcome = measure(bench)
        outcomes.append(outcome)
        print(f"  {source.stem:<12} {outcome.bytes_error:+10.2%} {outcome.bandwidth_error:+10.1%} "
              f"{outcome.uncorrected_error:+12.1%} {outcome.sampled_bandwidth_error:+6.1%} "
              f"{outcome.sampled_overhead:+16.1%} {outcome.overhead:+8.1%} "
              f"{outcome.valgrind:4.0f}x", flush=True)

    errors = [outcome.bytes_error for outcome in outcomes]
    for name, figure, goal in (
            ("heap bytes: mean error", mean_size(errors), 0.03),
            ("heap bytes: worst error", max(abs(error) for error in errors), 0.1),
            ("bandwidth: mean error", mean_size([o.bandwidth_error for o in outcomes]), 0.1),
            ("bandwidth at 1%: mean error",
             mean_size([o.sampled_bandwidth_error for o in outcomes]), 0.1),
            ("overhead at 1%", mean_overhead([o.sampled_overhead for o in outcomes]), 0.04)):
        bench.report(name, f"{figure:.1%}", f"at most {goal:.0%}", figure <= goal)
    bench.report("overhead without sampling",
                 f"{mean_overhead([o.overhead for o in outcomes]):.1%}")
    bench.report("DHAT's time over a plain run",
                 f"{statistics.geometric_mean(o.valgrind for o in outcomes):.0f}x")
