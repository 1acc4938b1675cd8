"""Measures how long profiling takes, against the paper's procedure and the call's own time."""

import statistics

from accuracy import ordered_pairs, stair_impacts, write_text
from harness import Bench, Result, Run, impacts, warnings

PAPER_SAMPLES = 5
PAPER = ("--exhaustive", "--restart=exec", f"-n{PAPER_SAMPLES}")
BZIP2 = ("bzip2", "BZ2_compressBlock", "--", "-1", "-c", "text")
TOP = 20
MIB = 1 << 20


def profile(bench: Bench, *words: str) -> Run:
    return bench.bbprof("profile", "--no-plot", *words)


def trial_cost(run: Run) -> float:
    """Returns the wall time per trial, divided by the mean time of the profiled calls."""
    calls_ns: list[int] = list(run.result["controls"]["trial_ns"])
    for page in run.result["pages"]:
        calls_ns += page.get("trial_ns", [])
    return run.seconds * 1e9 / int(run.result["trials"]) / statistics.mean(calls_ns)


def sized(bench: Bench, call_ns: float, guess: int, name: str, *words: str) -> tuple[str, ...]:
    """Returns a workload's command line, with its last argument scaled so a call takes call_ns."""
    target = (f"./{name}", name, "--", *words)
    took_ns = profile(bench, "-n3", "--regions=stack", *target, str(guess)).result["baseline_ns"]
    return (*target, str(round(guess * call_ns / took_ns)))


def trials(bench: Bench) -> None:
    """Measures the overhead of a trial for each way to restart.

    hashjoin's table is so large that the call maps it.
    """
    stairs = sized(bench, 5e6, 1500, "staircase")
    for name, words in [("rewound", stairs),
                        ("which maps memory", sized(bench, 5e6, 400_000, "hashjoin", "16384"))]:
        run = profile(bench, *words)
        bench.report(f"trial over a {run.result['baseline_ns'] / 1e6:.1f} ms call, {name}",
                     f"{trial_cost(run):.2f}", "<= 1.1", trial_cost(run) <= 1.1)
    bench.report("the first of these by exec",
                 f"{trial_cost(profile(bench, '--restart=exec', *stairs)):.2f}")

    run = profile(bench, *sized(bench, 100e3, 50, "staircase"))
    pairs = ordered_pairs(stair_impacts(run.result))
    bench.report(f"staircase of {run.result['baseline_ns'] / 1e3:.0f} us: pairs in order",
                 f"{pairs:.1%} in {run.seconds:.1f} s {warnings(run.result) or ''}", ">= 90%",
                 pairs >= 0.9)


def top_share(default: Result, exhaustive: Result) -> float:
    """Returns the impact of the default run's top pages, relative to the exhaustive run's.

    Both sums use the exhaustive run's impacts, so noise in that run lowers the share.
    """
    truth = impacts(exhaustive)
    chosen = list(impacts(default))[:TOP]
    return sum(truth.get(page, 0) for page in chosen) / sum(list(truth.values())[:TOP])


def paper(bench: Bench) -> None:
    write_text(bench, "text", 90_000)
    for target in [BZIP2, *((f"./{name}", name) for name in ("disparity", "hashjoin",
                                                             "graphsearch"))]:
        slow, fast = profile(bench, *PAPER, *target), profile(bench, *target)
        hurried = profile(bench, f"--time-limit={slow.seconds / 11:.3f}", *target)
        ratio, share = slow.seconds / fast.seconds, top_share(fast.result, slow.result)
        bench.report(f"{target[1]}: times faster",
                     f"{ratio:.1f} ({fast.seconds:.1f} s against {slow.seconds:.1f} s)", ">= 10",
                     ratio >= 10)
        bench.report("  impact of its top 20", f"{share:.1%}", ">= 90%", share >= 0.9)
        bench.report("  the same under a time limit",
                     f"{slow.seconds / hurried.seconds:.1f} times faster,"
                     f" {top_share(hurried.result, slow.result):.1%}")


def search_haystack(bench: Bench, pages: int) -> tuple[Run, int]:
    """Profiles haystack. Returns the run, and how many of the 32 hot pages are in the top 40."""
    hot = set(map(int, bench.run("./haystack", str(pages))[0].split()))
    run = profile(bench, "./haystack", "haystack", "--", str(pages))
    page_bytes = run.result["machine"]["page_bytes"]
    top = {page["object_offset_bytes"] // page_bytes for page in run.result["pages"][:40]
           if "haystack.c" in (page["object"] or "")}
    return run, len(top & hot)


def haystack(bench: Bench) -> None:
    run, found = search_haystack(bench, 65536)
    bench.report("hot pages in the top 40", f"{found} of 32", ">= 30", found >= 30)
    bench.report("trials", str(run.result["trials"]), "<= 3000", run.result["trials"] <= 3000)
    bench.report("time", f"{run.seconds:.1f} s", "<= 120 s", run.seconds <= 120)

    # Take the difference of two time-limited runs, to cancel the setup before the first trial.
    short, long = (profile(bench, *PAPER, f"--time-limit={limit}", "./haystack", "haystack")
                   for limit in (10, 25))
    runs = long.result["trials"] - short.result["trials"]
    seconds = (long.seconds - short.seconds) / runs * PAPER_SAMPLES * len(run.result["pages"])
    bench.report(f"the paper's procedure, extrapolated from {runs}", f"{seconds / 3600:.1f} h")
    bench.report("times faster than that", f"{seconds / run.seconds:.0f}", ">= 100",
                 seconds / run.seconds >= 100)


def scale(bench: Bench) -> None:
    sizes = (25_600, 262_144)
    runs = []
    for pages in sizes:
        run, found = search_haystack(bench, pages)
        runs.append(run)
        bench.report(f"{pages * run.result['machine']['page_bytes'] // MIB} MiB",
                     f"{found} of 32 found, {run.result['trials']} trials, {run.seconds:.1f} s,"
                     f" {run.peak_bytes / MIB:.0f} MiB", "< 256 MiB", run.peak_bytes < 256 * MIB)
    growth = sizes[1] / sizes[0]
    for name, ratio in [("time", runs[1].seconds / runs[0].seconds),
                        ("memory", runs[1].peak_bytes / runs[0].peak_bytes)]:
        bench.report(f"growth of {name}", f"{ratio:.1f}", f"<= {growth:.1f}", ratio <= growth)
    bench.report("growth of the call itself",
                 f"{runs[1].result['baseline_ns'] / runs[0].result['baseline_ns']:.1f}")
    for command in ("show", "report"):
        _, seconds, peak_bytes = bench.watch("./bbprof", command, "bbprof-profile.json")
        bench.report(f"{command} of the larger", f"{seconds:.1f} s, {peak_bytes / MIB:.0f} MiB",
                     "< 10 s, < 256 MiB", seconds < 10 and peak_bytes < 256 * MIB)
    bench.report("size of the report",
                 f"{(bench.folder / 'bbprof-profile.html').stat().st_size / MIB:.1f} MiB")
