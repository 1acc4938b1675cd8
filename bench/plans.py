"""Checks that plans come true: each is made by migrate, and then timed by the program itself."""

import json
import math
import os
import random
import statistics
import subprocess
from collections.abc import Callable
from pathlib import Path

from accuracy import write_text
from harness import Bench, Result

PLAN = ("./bbprof", "run", "-q", "--plan=bbprof-migrate.json")
TUNABLE = ("env", "GLIBC_TUNABLES=glibc.malloc.hugetlb=1")
ROWS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 200000)"
LLVM_ARCHIVES = [f"/usr/lib/llvm-19/lib/libLLVM{name}.a"
                 for name in ("Analysis", "Core")]
PROGRAMS = {
    "sqlite3": ("/usr/bin/sqlite3", ":memory:",
                "CREATE TABLE t(k INTEGER PRIMARY KEY, v);"
                f"{ROWS} INSERT INTO t SELECT i * 2654435761 % 4294967296, zeroblob(200) FROM n"),
    "minimap2": ("/usr/bin/minimap2", "-t1", "genome.fa", "reads.fa"),
    "xz": ("/usr/bin/xz", "-T1", "-9", "-c", "prose"),
    "zstd": ("/usr/bin/zstd", "--single-thread", "-7", "--long", "-c", "prose", "genome.fa"),
    "ld": ("/usr/bin/ld.bfd", "-r", "-o", "/dev/null", "--whole-archive", *LLVM_ARCHIVES),
    "python3": ("/usr/bin/python3", "-c",
                "d = {i * 2654435761 % 2**32: i for i in range(1500000)}; print(len(d))"),
    "perl": ("/usr/bin/perl", "-e", "$h{$_ * 7919} = $_ for 1 .. 600000; print scalar keys %h"),
    "gawk": ("/usr/bin/gawk", "BEGIN { for (i = 0; i < 400000; i++) a[i * 7919 \"\"] = i }"),
    "sort": ("/usr/bin/sort", "--parallel=1", "-S200M", "numbers"),
}


def migrate(bench: Bench, *words: str) -> Result:
    return bench.bbprof("migrate", "--no-plot", *words).result


def speedups(rounds: int, plain: Callable[[], float], *others: Callable[[], float]) -> list[float]:
    """Times all in each round, in a random order, and returns each other's median speedup."""
    ratios: list[list[float]] = [[] for _ in others]
    for _ in range(rounds):
        times = {run: run() for run in random.sample([plain, *others], 1 + len(others))}
        for found, run in zip(ratios, others):
            found.append(times[plain] / times[run])
    return [statistics.median(found) for found in ratios]


def indexed(bench: Bench, *command: str) -> Callable[[], float]:
    return lambda: float(bench.run(*command)[0].split()[0])


def predicted(plan: Result) -> str:
    return f"{plan['speedup']:.3f} ({plan['speedup_low']:.3f} to {plan['speedup_high']:.3f})"


def huge(bench: Bench) -> None:
    """Compares the plan for an index beside a stream with huge pages for both by hand."""
    sizes = ("65536", "131072", "200000", "3")
    plan = migrate(bench, "--pool=huge", "./indexed", "indexed", "--", *sizes)["plan"]
    planned, by_hand = (*PLAN, "./indexed", "--", *sizes), ("./indexed", *sizes, "all")
    ours, theirs = speedups(61, *(indexed(bench, *command)
                                  for command in (("./indexed", *sizes), planned, by_hand)))
    share = (1 - 1 / ours) / (1 - 1 / theirs)
    memory = int(bench.run(*planned)[0].split()[1]) / int(bench.run(*by_hand)[0].split()[1])
    bench.report("predicted speedup", predicted(plan) if plan else "no plan")
    bench.report("the plan's gain over that by hand",
                 f"{share:.0%} (speedups {ours:.3f} and {theirs:.3f})", ">= 90%", share >= 0.9)
    bench.report("its huge pages over those by hand", f"{memory:.0%}", "<= 50%", memory <= 0.5)


def timed(bench: Bench) -> None:
    """Keeps a stream to a quarter of the second-level cache, and gives a table the rest."""
    cache = Path("/sys/devices/system/cpu/cpu0/cache/index2/size").read_text()
    kib = int(cache.strip().rstrip("K"))
    table_kib = kib * 4 // 10
    # A call makes one look-up for each line of the table. The mean includes the call in which run
    # moves the pages, which takes as long as some hundred others.
    sizes = (str(table_kib), str(2 * kib), str(table_kib * 1024 // 64), "10000")
    target = ("./indexed", "indexed", "--", *sizes[:-1], "100")
    pages = table_kib * 1024 // os.sysconf("SC_PAGE_SIZE")
    bench.bbprof("profile", "--no-plot", "--backend=cold", *target)
    result = migrate(bench, "--pool=timed:0-11/16", "--rest=timed:12-15/16", f"--top={pages}",
                     "--call=2-100", *target)
    bench.report("predicted speedup", predicted(result["plan"]) if result["plan"] else
                 result["plan_summary"])
    table = indexed(bench, "./indexed", sizes[0], "4", sizes[2], "1000")
    stream = indexed(bench, "./indexed", "4", sizes[1], "1", "1000")
    speedup, apart = speedups(11, indexed(bench, "./indexed", *sizes),
                              indexed(bench, *PLAN, "./indexed", "--", *sizes),
                              lambda: table() + stream())
    bench.report("speedup if each had the cache to itself", f"{apart:.2f}")
    bench.report("speedup in timed colors", f"{speedup:.2f}", ">= 1.15", speedup >= 1.15)


def check_colors(bench: Bench) -> tuple[str, float]:
    """Returns "right", "refused" or "wrong", by a pointer chase in one color, and the seconds."""
    output, seconds = bench.run("sh", "-c", "taskset -c 0 ./bbprof pools check --format=json"
                                " timed:0/8 || [ $? -eq 3 ]")
    if not output:
        return "refused", seconds
    check = json.loads(output)
    return "right" if check["confined_ns"] > 1.5 * check["spread_ns"] else "wrong", seconds


def search(bench: Bench) -> None:
    outcomes = [check_colors(bench) for _ in range(10)]
    found = sum(outcome == "right" and seconds <= 10 for outcome, seconds in outcomes)
    median = statistics.median(seconds for _, seconds in outcomes)
    bench.report("idle: searches that succeed within 10 s",
                 f"{found} of 10, in {median:.1f} s with the check", ">= 9", found >= 9)
    with subprocess.Popen(["taskset", "-c", "0", "sh", "-c", "while :; do :; done"]) as loop:
        try:
            busy = [check_colors(bench)[0] for _ in range(5)]
        finally:
            loop.kill()
    bench.report("beside a busy loop on its core", ", ".join(busy), "none wrong",
                 "wrong" not in busy)


def write_inputs(bench: Bench) -> None:
    source = random.Random(1)
    genome = "".join(source.choices("ACGT", k=6_000_000))
    starts = [source.randrange(len(genome) - 2000) for _ in range(500)]
    (bench.folder / "genome.fa").write_text(f">genome\n{genome}\n")
    (bench.folder / "reads.fa").write_text("".join(f">{at}\n{genome[at:at + 2000]}\n"
                                                   for at in starts))
    (bench.folder / "numbers").write_text("".join(f"{source.getrandbits(60)}\n"
                                                  for _ in range(500_000)))
    write_text(bench, "prose", 1_000_000)


def own_time(bench: Bench, name: str, *command: str) -> Callable[[], float]:
    """Returns a function that runs the command, and gives the time that the program has taken."""
    def run() -> float:
        log = bench.folder / "stopwatch"
        log.unlink(missing_ok=True)
        bench.run("env", f"LD_PRELOAD={bench.folder}/stopwatch.so", *command)
        return next(float(line.split()[1]) for line in log.read_text().splitlines()
                    if line.split()[0] == name)
    return run


def gains(bench: Bench) -> None:
    """Plans huge pages for the whole run of Debian's programs, beside glibc's tunable for them."""
    write_inputs(bench)
    actual_gains = []
    for label, (program, *args) in PROGRAMS.items():
        plan = migrate(bench, "--pool=huge", program, "__libc_start_main", "--",
                       *args)["plan"]
        plain, planned, tuned = (own_time(bench, Path(program).name, *start, *args)
                                 for start in ((program,), (*PLAN, program, "--"),
                                               (*TUNABLE, program)))
        # Without a plan, run starts the program as it is.
        ours, tunable = (speedups(41, plain, planned, tuned) if plan else
                         [1, *speedups(11, plain, tuned)])
        holds = not plan or (plan["speedup_low"] <= ours <= plan["speedup_high"]
                             or math.isclose(ours, plan["speedup"], abs_tol=0.03))
        actual_gains.append(ours)
        figures = f"{predicted(plan)}, {ours:.3f}" if plan else "no plan"
        bench.report(f"{label}: predicted, actual, tunable", f"{figures}, {tunable:.3f}",
                     "holds, and is no slower", holds and (not plan or ours >= 1))
    count = sum(gain >= 1.05 for gain in actual_gains)
    bench.report("programs that gain 5% or more", str(count), ">= 2", count >= 2)


def nothing(bench: Bench) -> None:
    """The call reads 64 KiB, and not the 8 MiB index, so huge pages have nothing to bring."""
    plans = [migrate(bench, "--pool=huge", "-n20", "./indexed", "indexed", "--", "8192", "64", "1",
                     "100")["plan"] for _ in range(20)]
    bench.report("with nothing to gain: runs without a plan", f"{plans.count(None)} of 20", ">= 19",
                 plans.count(None) >= 19)


def interference(bench: Bench) -> None:
    """Measures a control step on one core with a program that streams through memory."""
    result = migrate(bench, "--share-core", "--neighbor=./indexed 4 65536 1 1000000",
                     "./self_timed", "work", "--", "control")
    solo, beside = result["points"]
    top = result["objects"][0]
    bench.report("median, 99th percentile and maximum, over solo",
                 ", ".join(f"{beside[key] / solo[key]:.2f}"
                           for key in ("median_ns", "p99_ns", "max_ns")))
    bench.report("the object that suffers most", f"{top['name']}, {top['cold_cost_ns'] / 1e3:.0f}"
                 f" of {(beside['median_ns'] - solo['median_ns']) / 1e3:.0f} us")
