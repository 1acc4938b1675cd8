"""Coarse checks that need real caches and clocks.

They are not among the tests, because their results depend on the load of the machine.
"""

import regulation
from harness import Bench, Result
from injection import inject
from memory import membench

PLACES = {"data": "data", "heap": "heap", "stack": "stack", "anon": "anon", "file": "file",
          "new-heap": "heap", "new-map": "anon", "moved-map": "anon"}


def within(bench: Bench, name: str, value: float, least: float, most: float = float("inf")) -> None:
    goal = f">= {least:g}" if most == float("inf") else f"{least:g} to {most:g}"
    bench.report(name, f"{value:.3g}", goal, least <= value <= most)


def profile(bench: Bench, *words: str) -> Result:
    return bench.bbprof("profile", "--no-plot", *words).result


def named(owner: Result, key: str) -> dict[str, Result]:
    return {record["name"]: record for record in owner[key]}


def chased_page_leads(bench: Bench, place: str, restart: str) -> bool:
    """Returns whether the top page clearly outranks the page two further on.

    The target chases pointers through the first of these, and reads the second only once.
    """
    hot, *others = profile(bench, "-n9", f"--restart={restart}", f"--regions={PLACES[place]}",
                           "./chase", "work", "--", place)["pages"]
    return any(hot["impact"] >= max(0.5, 3 * page["impact"]) for page in others
               if (page["mapping"], page["offset"]) == (hot["mapping"], hot["offset"] + 2))


def evictor(bench: Bench) -> None:
    for restart in ("snapshot", "exec"):
        within(bench, f"places where a chased page leads, by {restart}",
               sum(chased_page_leads(bench, place, restart) for place in PLACES), len(PLACES))
    chase = ("-n15", "--regions=data", "./chase", "work")
    kept = profile(bench, "--mode=keep", *chase)["pages"][0]
    within(bench, "its impact with --mode keep", kept["impact"] * (kept["object"] == "table"),
           0.2, 1.2)
    profile(bench, *chase)
    curve, reverse = ([point["runtime_ns"] for point in
                       bench.bbprof("rank", "--no-plot", *words).result["points"]]
                      for words in (chase, ("--reverse", *chase)))
    within(bench, "time without it, over time with it cached", curve[0] / curve[1], 1.3)
    within(bench, "time with the last page cached, over that", reverse[1] / curve[1], 1.3)


def meters(bench: Bench) -> None:
    stages = ("-n9", "--regions=data", "./stages", "work")
    for restart, call in (("exec", "2-3"), ("snapshot", "1")):
        result = profile(bench, "--phases=first,second", f"--restart={restart}", f"--call={call}",
                         *stages)
        total_ns = sum(phase["runtime_ns"] for phase in result["phases"])
        within(bench, f"sum of the phases, over call {call}", total_ns / result["baseline_ns"],
               0.5, 1.5)
    pages = {page["object"]: named(page, "phases") for page in result["pages"]}
    for phase, own, other in (("first", "left", "right"), ("second", "right", "left")):
        within(bench, f"impact in {phase} of the other page, over its own",
               abs(pages[other][phase]["impact"] / pages[own][phase]["impact"]), 0, 0.33)
    result = profile(bench, "--events=task-clock", *stages)
    within(bench, "task-clock, over the call's time",
           named(result, "events")["task-clock"]["count"] / result["baseline_ns"], 0.1, 10)


def walks(bench: Bench) -> None:
    cached, flushed = (membench(bench, "latency", "--size=16K", f"--cache={cache}")["points"][0]
                       for cache in ("cached", "flushed"))
    within(bench, "latency of flushed lines, over cached ones",
           flushed["latency_ns"] / cached["latency_ns"], 4)
    within(bench, "end of the first cache, in KiB",
           membench(bench, "sweep", "--size=1M")["levels"][0]["size_bytes"] / 1024, 8, 256)
    paced = membench(bench, "latency", "--pace=200MB/s", "--size=8K", "--interfere=modify:8K",
                     "--slice=1ms", "-n30")["points"][0]
    within(bench, "a stressor's rate, over its pace", paced["stressor_bytes_per_s"] / 200e6,
           0.9, 1.1)
    counted = membench(bench, "bandwidth", "--size=8K", "--interfere=read:8K", "-n3",
                       "--slice=100us", "--events=task-clock")["points"][0]
    within(bench, "each core's task-clock, over its slices' time",
           min(event["count"] for event in counted["events"]) / 300e3, 1)


def subjects(bench: Bench, *words: str) -> list[Result]:
    return list(bench.bbprof("regulate", "--no-plot", *words).result["subjects"])


def throttling(bench: Bench) -> None:
    within(bench, "a stressor's processor time, over its budget",
           subjects(bench, "--interfere=read:1M", "--source=event:task-clock", "--budget=100M/s",
                    "--time-limit=1s")[0]["achieved_per_s"] / 100e6, 0.3, 4.5)
    within(bench, "two stressors' rate, over their own budgets",
           sum(subject["achieved_per_s"] for subject in subjects(
               bench, "--interfere=write:1M", "--source=roi", "--cpu=0-1", "--budget=1MB/s",
               "--global=100MB/s", "--time-limit=300ms")) / 2e6, 1.5, 52.5)
    within(bench, "rate of a stressor on the regulator's core, over its budget",
           subjects(bench, "--interfere=write:1M", "--source=roi", "--cpu=0-1", "--budget=10MB/s",
                    "--time-limit=300ms")[0]["bytes_per_s"] / 10e6, 0.5, 1.05)
    _, slow, full = inject(bench, "--size=1M", "--phase=8K", "--interfere=read:1M", "-n50",
                           "--control=regulated", "--intensity=0.4%")["points"]
    within(bench, "a regulated injector at 0.4%, over its full rate",
           slow["bytes_per_s"] / full["bytes_per_s"], 0.0004, 0.04)
    free = bench.bbprof("regulate", "--no-plot", "--experiment=isolation", "--interfere=write:1M",
                        "--source=roi", "--budget=50MB/s", "-n1", "sleep", "--", "0.1")
    within(bench, "an unregulated stressor's rate, over the budget",
           free.result["points"][2]["bytes_per_s"] / 50e6, 1.1)
    slowed = bench.bbprof("regulate", "--no-plot", "--experiment=slowdown", "--budget=20k/s",
                          "--source=event:page-faults", "-n1", "./spender", "--", "faults", "5000")
    within(bench, "time of 5,000 faults, over what the budget allows",
           slowed.result["points"][1]["runtime_ns"] / 0.25e9, 0.4)
    rate, _ = regulation.own_report(bench.run(
        "./bbprof", "regulate", "--no-plot", "--source=event:page-faults", "--budget=40k/s",
        "--limiter=window", "./spender", "--", "faults", "20000")[0])
    within(bench, "rate with --limiter window, over the budget", rate / 40e3, 0, 1.5)
    regulation.build(bench)
    _, slow, full = inject(bench, "--size=1M", "--phase=8K", "-n50", "--intensity=2%",
                           "--source=roi", "--best-effort=./counted read 1e5; sleep 0.5; "
                           "./counted loop 1e15")["points"]
    within(bench, "a best-effort program at 2%, over its full rate",
           slow["bytes_per_s"] / full["bytes_per_s"], 0, 0.5)
    within(bench, "its budget, over its full rate", slow["budget_per_s"] / full["bytes_per_s"],
           0.002, 0.5)
