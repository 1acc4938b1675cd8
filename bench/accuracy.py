"""Checks that bbprof finds known answers, and that two runs give the same answer."""

import itertools
import multiprocessing
import random
import statistics
import time

from harness import Bench, Result, correlation, significant, warnings

STEPS = 5
STEP_PAGES = 20
NULL_RUNS = 20
NOISY_RUNS = 5
BURST_SECONDS = 0.05


def stair_impacts(profile: Result) -> list[list[float]]:
    """Returns the impacts of the staircase's heap pages, as one list for each step."""
    heap = sorted((page["offset"], page["impact"]) for page in profile["pages"]
                  if page["region"] == "heap")
    if len(heap) != STEPS * STEP_PAGES:
        raise RuntimeError(f"the staircase has {len(heap)} heap pages")
    return [[impact for _, impact in heap[step * STEP_PAGES:(step + 1) * STEP_PAGES]]
            for step in range(STEPS)]


def ordered_pairs(steps: list[list[float]]) -> float:
    """Returns the share of pairs of pages from different steps that are in the right order."""
    return statistics.mean(a < b for lower, higher in itertools.combinations(steps, 2)
                           for a in lower for b in higher)


def slowdowns(rank: Result) -> dict[int, float]:
    """Returns the share of the full slowdown that is left for each number of cached pages.

    Unlike a runtime, this share does not change when the speed of the machine drifts.
    """
    added = {point["pages"]: point["runtime_ns"] - rank["baseline_ns"] for point in rank["points"]}
    return {pages: ns / added[0] for pages, ns in added.items()}


def staircase(bench: Bench) -> None:
    target = ("./staircase", "staircase")
    run = bench.bbprof("profile", *target)
    steps = stair_impacts(run.result)
    pairs = ordered_pairs(steps)
    heights = [statistics.mean(step) for step in steps]
    unit = sum(heights) / sum(range(1, STEPS + 1))
    error = max(abs(height / unit / (step + 1) - 1) for step, height in enumerate(heights))

    bench.report("pairs from different steps in order", f"{pairs:.1%}", ">= 98%", pairs >= 0.98)
    bench.report("step heights", " : ".join(f"{height / unit:.2f}" for height in heights))
    bench.report("worst step against 1:2:3:4:5", f"{error:.1%}", "<= 15%", error <= 0.15)
    bench.report("time", f"{run.seconds:.1f} s", "< 15 s", run.seconds < 15)

    rank = bench.bbprof("rank", *target).result
    forward = slowdowns(rank)
    backward = slowdowns(bench.bbprof("rank", "--reverse", *target).result)
    marks = range(0, STEPS * STEP_PAGES + 1, STEP_PAGES)
    falls = all(forward[a] > forward[b] for a, b in itertools.pairwise(marks))
    below = all(forward[pages] < backward[pages] for pages in marks[1:-1])

    bench.report("slowdown left at 0, 20, ... 100 pages",
                 " ".join(f"{forward[pages]:.2f}" for pages in marks), "falls", falls)
    bench.report("the same in reverse order",
                 " ".join(f"{backward[pages]:.2f}" for pages in marks), "lies above", below)
    bench.report("working set (85 heap pages and the code)", f"{rank['working_set_pages']} pages")


def be_noisy() -> None:
    """Copies a buffer larger than the cache in bursts, half of the time, on any core."""
    source, target = bytearray(32 << 20), bytearray(32 << 20)
    while True:
        start = time.monotonic()
        while time.monotonic() < start + BURST_SECONDS:
            target[:] = source
        time.sleep(time.monotonic() - start)


def neighbor(bench: Bench) -> None:
    """Checks that beside a noisy process the ranking stays right, or bbprof warns."""
    process = multiprocessing.Process(target=be_noisy, daemon=True)
    process.start()
    for _ in range(NOISY_RUNS):
        run = bench.bbprof("profile", "--no-plot", "./staircase", "staircase")
        pairs, warned = ordered_pairs(stair_impacts(run.result)), "noisy" in warnings(run.result)
        bench.report("staircase: pairs in order",
                     f"{pairs:.1%} in {run.seconds:.1f} s{', with a warning' if warned else ''}",
                     ">= 95%, or a warning", pairs >= 0.95 or warned)
    process.kill()
    process.join()


def indifferent(bench: Bench) -> None:
    """Checks for false positives, with a workload whose data pages do not matter."""
    for name, regions, mode in [
        ("waiting: no significant page", "--regions=all", "wait"),
        ("computing: none but its code", "--regions=heap,stack,data,anon,libs", "compute"),
    ]:
        clean = sum(not significant(bench.bbprof("profile", "--no-plot", regions, "./indifferent",
                                                 "indifferent", "--", mode).result)
                    for _ in range(NULL_RUNS))
        bench.report(name, f"{clean} of {NULL_RUNS} runs", ">= 19", clean >= 19)


def write_text(bench: Bench, name: str, size: int) -> None:
    """Writes a reproducible text of made-up words, whose frequencies follow Zipf's law."""
    source = random.Random(1)
    letters = "eeeeetttaaaooiinnsshhrrdlcumwfgypbvk"
    words = ["".join(source.choices(letters, k=source.randint(2, 9))) for _ in range(4000)]
    text = source.choices(words, [1 / rank for rank in range(1, len(words) + 1)], k=size // 3)
    lines = (" ".join(text[at:at + 12]) + ".\n" for at in range(0, len(text), 12))
    (bench.folder / name).write_text("".join(lines)[:size])


def workloads(bench: Bench) -> None:
    for name in ("c2is", "disparity", "hashjoin", "graphsearch"):
        first, second = (bench.bbprof("profile", "--no-plot", f"./{name}", name) for _ in range(2))
        bench.report(name, f"{significant(first.result)} of {len(first.result['pages'])} pages"
                     f" significant, {first.seconds:.1f} s,"
                     f" r = {correlation(first.result, second.result):.3f}")
