"""Compares "bbprof membench" with likwid-bench, and with the cache sizes that lscpu lists."""

import os
import re
import statistics

from harness import Bench, Result

ROUNDS = 5
# Both tools count loaded and stored bytes. likwid's clload loads one word of each line but counts
# all eight, which is fair only beyond L1, where the whole line has to be transferred.
LOADS = "load(_mem|_sse|_avx|_avx512)?"
# Name, operation, size in bytes or cache level, likwid's kernels, and the lowest ratio allowed.
CASES = (("memory read", "read", 1 << 30, f"{LOADS}|clload", 0.97),
         ("memory non-temporal write", "write-nt", 1 << 30, "store_mem.*", 0.97),
         ("memory modify", "modify", 1 << 30, "update.*", 0.97),
         ("L1 read", "read", 1, LOADS, 0.9),
         ("L2 read", "read", 2, f"{LOADS}|clload", 0.9))


def membench(bench: Bench, *words: str) -> Result:
    return bench.bbprof("membench", "--no-plot", "--engine=user", *words).result


def listed_bytes(bench: Bench) -> dict[int, int]:
    caches = (line.split() for line in
              bench.run("lscpu", "--bytes", "--caches=LEVEL,TYPE,ONE-SIZE")[0].splitlines()[1:])
    return {int(level): int(size) for level, kind, size in caches if kind != "Instruction"}


def peer_rate(bench: Bench, kernel: str, size: int) -> float:
    """Returns likwid-bench's bytes per second on the first core, from a run of about a second."""
    laps = (16 << 30) // size * (1 if size > 1 << 28 else 5)
    output, _ = bench.run("likwid-bench", "-t", kernel, "-i", str(laps), "-w", f"S0:{size}B:1")
    return 1e6 * float(re.findall(r"MByte/s:\s*([\d.]+)", output)[0])


def own_rate(bench: Bench, op: str, size: int, *words: str) -> float:
    result = membench(bench, "bandwidth", f"--op={op}", f"--size={size}",
                      f"--cpu={min(os.sched_getaffinity(0))}", *words)
    return float(result["points"][0]["bytes_per_s"])


def likwid(bench: Bench) -> None:
    """Tries all of likwid's matching kernels, then alternates the best two with membench."""
    vectors = membench(bench, "bandwidth", "--size=4K", "-n1")["vectors"]
    lacking = {"sse2": "avx", "avx2": "avx512"}.get(vectors, "no such name")
    kernels = [line.split()[0] for line in bench.run("likwid-bench", "-a")[0].splitlines()
               if line and lacking not in line.split()[0]]
    for name, op, size, pattern, goal in CASES:
        size = size if size > 2 else listed_bytes(bench)[size] // 2
        first = {kernel: peer_rate(bench, kernel, size)
                 for kernel in kernels if re.fullmatch(pattern, kernel)}
        finalists = sorted(first, key=first.__getitem__)[-2:]
        rounds = [(own_rate(bench, op, size), own_rate(bench, op, size, "--small-pages"),
                   *(peer_rate(bench, kernel, size) for kernel in finalists))
                  for _ in range(ROUNDS)]
        own, small, *peers = (statistics.median(rates) for rates in zip(*rounds))
        best, kernel = max(zip(peers, finalists))
        bench.report(name, f"{own / best:.2f} ({own / 1e9:.1f} GB/s against {best / 1e9:.1f} of "
                     f"{kernel}; {small / best:.2f} with small pages)", f">= {goal}",
                     own / best >= goal)


def levels(bench: Bench) -> None:
    """Checks the cache sizes that membench finds, and its latencies.

    A prefetcher can follow a sequential chase, so a random chase must be much slower.
    """
    found = {level["level"]: level for level in membench(bench, "sweep")["levels"]}
    for number, size in listed_bytes(bench).items():
        level = found.get(f"L{number}", {"size_bytes": 0, "latency_ns": 0})
        share = level["size_bytes"] / size
        bench.report(f"end of L{number}, over its listed size",
                     f"{share:.2f} ({level['latency_ns']:.3g} ns)", "0.7 to 1.4",
                     0.7 <= share <= 1.4)
    near, far, followed = (membench(bench, "latency", *words)["points"][0]["latency_ns"]
                           for words in (["--size=16K"], ["--size=512M"],
                                         ["--size=512M", "--pattern=sequential"]))
    bench.report("chase of 512 MiB, over one of 16 KiB",
                 f"{far / near:.0f} ({far:.0f} ns against {near:.2f} ns)", ">= 30",
                 far >= 30 * near)
    bench.report("the same, over a sequential chase", f"{far / followed:.0f}", ">= 4",
                 far >= 4 * followed)


def portrait(bench: Bench) -> None:
    output, seconds = bench.run("./bbprof", "membench", "--engine=user")
    bench.report("time and lines", f"{seconds:.1f} s, {len(output.splitlines())} lines", "< 30 s",
                 seconds < 30)
