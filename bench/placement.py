"""Measures whether private cache colors protect code and data pages. Most of it needs root."""

import os
import statistics

from harness import Bench, Result

PRIVATE = "colors:0-3/16"


def needs_root(bench: Bench) -> bool:
    if os.geteuid():
        bench.report("skipped", "a pool of colors needs root")
    return os.geteuid() != 0


def migrate(bench: Bench, name: str, *options: str) -> Result:
    return bench.bbprof("migrate", "--no-plot", f"--input={name}.json", "--output=migrate.json",
                        *options, f"./{name}", name, privileged=True).result


def over_solo(result: Result, point: Result) -> str:
    solo = result["points"][0]
    mean, low, high = (point[key] / solo["runtime_ns"]
                       for key in ("runtime_ns", "runtime_low_ns", "runtime_high_ns"))
    return f"{mean:.2f} ({low:.2f} to {high:.2f}), worst {point['max_ns'] / solo['runtime_ns']:.2f}"


def worst_stressor(bench: Bench, name: str) -> str:
    """Profiles the workload, and returns the --interfere option that hurts it most."""
    bench.bbprof("profile", "--no-plot", f"--output={name}.json", f"./{name}", name)
    result = migrate(bench, name, "--sweep-size", "--interfere=write")
    worst = max(result["points"][1:], key=lambda point: float(point["runtime_ns"]))
    bench.report(f"{name}: the stressor that hurts most", f"{worst['stressor_bytes'] >> 10} KiB")
    return f"--interfere=write:{worst['stressor_bytes']}"


def report_fullest(bench: Bench, label: str, result: Result) -> None:
    last = result["points"][-1]
    unmoved = sum(point["unmoved_pages"] for point in result["points"])
    bench.report(f"{label}: interfered, over solo", over_solo(result, result["points"][1]))
    bench.report(f"{label}: with {last['pages']} pages moved",
                 f"{over_solo(result, last)}; {result['verdict']}", "no page unmoved", not unmoved)


def colors(bench: Bench) -> None:
    if needs_root(bench):
        return
    for pool in (PRIVATE, "colors:0/256"):
        check = bench.bbprof("pools", "check", pool, privileged=True).result
        bench.report(f"{pool}: one color, all, memory",
                     f"{check['confined_ns']:.1f}, {check['spread_ns']:.1f}, "
                     f"{check['memory_ns']:.1f} ns; conflict {check['conflict']}")


def c2is(bench: Bench) -> None:
    """Moves the code pages of c2is to private colors, a few at a time."""
    if needs_root(bench):
        return
    stressor = worst_stressor(bench, "c2is")
    report_fullest(bench, "c2is", migrate(bench, "c2is", stressor, "--sweep", "--regions=text",
                                          f"--pool={PRIVATE}"))


def data(bench: Bench) -> None:
    """Moves the top pages, all pages, or the stressors' pages to colors of their own."""
    if needs_root(bench):
        return
    for name in ("disparity", "hashjoin"):
        stressor = worst_stressor(bench, name)
        for label, options in (("top", [f"--pool={PRIVATE}", "--top=48"]),
                               ("strict", ["--pool=colors:0-11/16", "--top=all"]),
                               ("stressors", [f"--interfere-pool={PRIVATE}"])):
            report_fullest(bench, f"{name}, {label}", migrate(bench, name, stressor, *options))


def null(bench: Bench) -> None:
    """Checks that a placement in ordinary memory, which moves nothing, is reported as no change."""
    bench.bbprof("profile", "--no-plot", "-n3", "--output=hashjoin.json", "./hashjoin", "hashjoin")
    verdicts = [migrate(bench, "hashjoin", "-n40", "--top=all", "--pool=default")["verdict"]
                for _ in range(20)]
    same = verdicts.count("no_change")
    bench.report("into ordinary memory: runs with no change", f"{same} of 20", "19", same >= 19)


def run(bench: Bench) -> None:
    """Measures the time that "bbprof run" adds to a program that runs for about a second."""
    if needs_root(bench):
        return
    bench.bbprof("profile", "--no-plot", "-n3", "./c2is", "c2is")
    placing = ("./bbprof", "run", "--top=all", f"--pool={PRIVATE}", "./c2is", "c2is", "--")
    ratios = [bench.run(*placing, "200000", privileged=True)[1] / bench.run("./c2is", "200000")[1]
              for _ in range(9)]
    bench.report("c2is under run, over a plain run", f"{statistics.median(ratios):.2f}")
