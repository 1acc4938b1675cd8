"""Checks the cost of a cold start, working sets and regression checks against known answers."""

import re
import statistics

import programs
from harness import Bench, Result, correlation

WORKLOADS = ("control", "join", "spmv", "filter", "search", "matmul")
ROUNDS = 5
CACHE_KIB = (16, 64, 256, 1024, 4096)


def self_timed(name: str, *words: str) -> tuple[str, ...]:
    return ("./self_timed", "work", "--", name, *words)


def cold_profile(bench: Bench, *words: str) -> tuple[Result, float]:
    run = bench.bbprof("profile", "--no-plot", "--backend=cold", *words)
    return run.result, run.seconds


def own_costs(bench: Bench, name: str) -> tuple[float, dict[tuple[str, str], float]]:
    """Returns a workload's warm time, and each object's cold cost by its line and name."""
    warm, *lines = bench.run("./self_timed", name, "time")[0].splitlines()
    return float(warm), {(line, object_name): float(ns)
                         for line, ns, object_name in map(str.split, lines)}


def objects(bench: Bench) -> None:
    """Compares each object's cold cost with the workload's own, as medians of turns."""
    for name in WORKLOADS:
        turns = [(own_costs(bench, name), cold_profile(bench, *self_timed(name))[0])
                 for _ in range(ROUNDS)]
        warm = statistics.median(own[0] for own, _ in turns)
        costs: list[tuple[float, float]] = []
        for line, label in turns[0][0][1]:
            theirs = statistics.median(own[1][line, label] for own, _ in turns)
            ours = statistics.median(sum(found["cold_cost_ns"] for found in profile["objects"]
                                         if f"self_timed.c:{line})" in found["name"])
                                     for _, profile in turns)
            if theirs > 0.05 * warm:
                costs.append((theirs, ours))
                bench.report(f"{name}, {label}: bbprof's cost over its own",
                             f"{ours / theirs:.2f} ({theirs / 1e3:.1f} us of {warm / 1e3:.0f})",
                             "0.85 to 1.15", abs(ours / theirs - 1) <= 0.15)
        in_order = sorted(costs) == sorted(costs, key=lambda pair: pair[1])
        bench.report(f"{name}: the order", "right" if in_order else "wrong", "right", in_order)


def agreement(bench: Bench) -> None:
    (first, seconds), (second, more) = (cold_profile(bench, *self_timed("control"))
                                        for _ in range(2))
    line = next(line for line, label in own_costs(bench, "control")[1] if label == "table")
    leads = all(f":{line})" in profile["objects"][0]["name"] for profile in (first, second))
    r = correlation(first, second)
    bench.report("the table comes first", str(leads), "True", leads)
    bench.report("correlation of two runs, by page", f"{r:.3f}", ">= 0.95", r >= 0.95)
    bench.report("time", f"{max(seconds, more):.1f} s", "<= 2 s", max(seconds, more) <= 2)


def debian(bench: Bench) -> None:
    """Times the objects' costs of Debian's programs, beside two of valgrind's tools."""
    for name, words in programs.prepare_all(bench).items():
        profile, seconds = cold_profile(bench, *words)
        limit = max(3, 150 * profile["warm_ns"] / 1e9)
        command = (words[words.index("--") - 2], *words[words.index("--") + 1:])
        peers = [bench.run("valgrind", f"--tool={tool}", f"--{tool}-out-file=/dev/null", *more,
                           *command)[1]
                 for tool, more in [("dhat", ()), ("cachegrind", ("--cache-sim=yes",))]]
        bench.report(f"{name}, {profile['verdict']}",
                     f"{seconds:.1f} s; DHAT {peers[0]:.1f} s, cachegrind {peers[1]:.1f} s",
                     f"<= {limit:.1f} s", seconds <= limit)
        top = profile["objects"][0]
        print(f"    {profile['warm_ns'] / 1e3:.0f} us warm, {profile['cold_ns'] / 1e3:.0f} us cold;"
              f" {top['cold_cost_ns'] / 1e3:.0f} us in {top['name']}")


def working_set(bench: Bench, *words: str, backend: str = "auto") -> Result:
    bench.bbprof("profile", "--no-plot", f"--backend={backend}", *words)
    return bench.bbprof("rank", "--no-plot", *words).result


def idle(bench: Bench) -> None:
    plain, padded = (working_set(bench, *self_timed("filter", *pages))["working_set_pages"]
                     for pages in ((), ("2000",)))
    bench.report("working set with 2,000 idle pages, over without",
                 f"{padded / plain:.2f} ({padded} and {plain} pages)", "0.9 to 1.1",
                 abs(padded / plain - 1) <= 0.1)


def misses(bench: Bench, name: str, kib: int) -> int:
    """Returns the last-level misses of a workload's kernel, in a simulated cache of that size."""
    bench.run("valgrind", "--tool=cachegrind", "--cache-sim=yes", "--D1=4096,4,64",
              f"--LL={kib * 1024},16,64", "--cachegrind-out-file=misses", "./self_timed", name)
    text = (bench.folder / "misses").read_text()
    rows = [row.split() for part in re.findall(rf"^fn={name}\n((?:\d.*\n)+)", text, re.M)
            for row in part.splitlines()]
    return sum(int(row[6]) + int(row[9]) for row in rows)


def cachegrind(bench: Bench) -> None:
    for name in WORKLOADS[:4]:
        ranking = working_set(bench, *self_timed(name), backend="cold")
        kib = ranking["working_set_pages"] * ranking["machine"]["page_bytes"] // 1024
        counts = ", ".join(f"{misses(bench, name, size)} at {size}" for size in CACHE_KIB)
        bench.report(f"{name}: working set, and misses by KiB", f"{kib} KiB; {counts}")


def regression(bench: Bench) -> None:
    """Counts how often diff --fail-above 10% fails, without a change and with 25% more work."""
    def fails(first: str, second: str) -> bool:
        status = bench.run("sh", "-c", f"./bbprof diff --fail-above 10% {first} {second}; echo $?")
        return {"0": False, "4": True}[status[0].split()[-1]]

    false_alarms = caught = 0
    for _ in range(20):
        for path, passes in [("a.json", "400"), ("b.json", "400"), ("c.json", "500")]:
            cold_profile(bench, "-o", path, "./staircase", "staircase", "--", passes)
        false_alarms += fails("a.json", "b.json")
        caught += fails("a.json", "c.json")
    bench.report("pairs of one program that fail", f"{false_alarms} of 20", "<= 1",
                 false_alarms <= 1)
    bench.report("pairs with 25% more work that fail", f"{caught} of 20", ">= 19", caught >= 19)


def simulation(bench: Bench) -> None:
    for line in bench.run("./cold_simulation")[0].splitlines():
        trials, held, false_finds = map(float, line.split())
        bench.report(f"simulated, {trials:.0f} trials: intervals that hold", f"{held:.1%}",
                     "93 to 97%", 0.93 <= held <= 0.97)
        bench.report("  findings where there is nothing", f"{false_finds:.1%}", "<= 5%",
                     false_finds <= 0.05)
