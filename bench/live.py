"""Measures what live trials cost a running process, and whether they agree with snapshots."""

import os
import statistics
import time

from harness import Bench, Result
from servers import SERVERS, Client

# On a shared machine, rates and memory latency change by tens of percent from second to second.
ROUNDS = 7
DEADLINE_ROUNDS = 3


def profile_busiest(bench: Bench, client: Client, *options: str) -> tuple[float, float, Result]:
    """Lists the functions and profiles the one that is suggested.

    Returns the server's rates during those two, and the profile.
    """
    pid, results = f"--pid={client.server.pid}", []
    listing = client.rate_during(
        lambda: results.append(bench.bbprof("functions", "--no-plot", pid).result))
    profiling = client.rate_during(
        lambda: results.append(bench.bbprof("profile", "--no-plot", pid, *options,
                                            results[0]["suggested_function"]).result))
    return listing, profiling, results[1]


def throughput(bench: Bench) -> None:
    """Compares each server's rate with the mean of its rates just before and after."""
    for name, start in SERVERS.items():
        with start(bench) as server:
            client = Client(server)
            before = client.rate_during(lambda: time.sleep(5))
            normal = [before]
            listing, profiling, pauses = [], [], []
            for _ in range(ROUNDS):
                rates = profile_busiest(bench, client)
                normal.append(client.rate_during(lambda: time.sleep(1)))
                listing.append(rates[0] / statistics.mean(normal[-2:]))
                profiling.append(rates[1] / statistics.mean(normal[-2:]))
                pauses.append(rates[2]["longest_pause_ns"] / 1e6)
        for command, shares in (("functions", listing), ("profile", profiling)):
            bench.report(f"{name}: throughput under {command}", f"{statistics.median(shares):.0%}",
                         ">= 90%", statistics.median(shares) >= 0.9)
        after = statistics.median(normal[1:]) / before
        bench.report(f"{name}: throughput afterwards", f"{after:.0%} of {before:.0f}/s",
                     ">= 90%", after >= 0.9)
        bench.report(f"{name}: longest pause of a profile",
                     f"{statistics.median(pauses):.1f} ms, in {rates[2]['target']['function']}")


def costs(profile: Result) -> dict[str, float]:
    return {entry["name"]: entry["cold_cost_ns"] for entry in profile["objects"]}


def live_agreement(bench: Bench) -> None:
    """Profiles a control loop by snapshots and live, in turns on one core, and compares them."""
    pairs = []
    for _ in range(ROUNDS):
        snapshot = bench.bbprof("profile", "--no-plot", "--backend=cold", "--call=10",
                                "--then=kill", "./control_loop", "control_loop").result
        with bench.background("taskset", "-c", str(snapshot["cpu"]), "./control_loop",
                              "100") as process:
            assert process.stdout and process.stdout.readline()
            live = bench.bbprof("profile", "--no-plot", f"--pid={process.pid}",
                                "control_loop").result
        pairs.append((costs(live), costs(snapshot)))
    for name in ("map", "gains", "samples"):
        ratio = statistics.median(live[name] / snapshot[name] for live, snapshot in pairs)
        alone = [snapshot[name] / 1e3 for _, snapshot in pairs]
        bench.report(f"{name}: live cold cost over a snapshot's",
                     f"{ratio:.2f}; the snapshots gave {min(alone):.1f} to {max(alone):.1f} us",
                     "0.8 to 1.2", 0.8 <= ratio <= 1.2)


def deadline(bench: Bench) -> None:
    """Counts the periods that a SCHED_DEADLINE task misses in 8 s, alone and while profiled."""
    if os.geteuid():
        bench.report("missed periods", "not measured, since SCHED_DEADLINE needs root")
        return
    missed: dict[bool, list[int]] = {False: [], True: []}
    for is_profiled in (False, True) * DEADLINE_ROUNDS:
        with bench.background("./control_loop", "8", "deadline", privileged=True) as process:
            assert process.stdout and process.stdout.readline()
            if is_profiled:
                profile = bench.bbprof("profile", "--no-plot", f"--pid={process.pid}",
                                       "--time-limit=7s", "control_loop", privileged=True).result
            missed[is_profiled].append(int(process.stdout.read().split()[1]))
    first = profile["objects"][0]["name"]
    bench.report("missed of 8,000 periods, alone", str(missed[False]))
    bench.report("the same while it is profiled", str(missed[True]))
    bench.report("the last profile's costliest object",
                 f"{first}, in {profile['trials']} trials; longest pause"
                 f" {profile['longest_pause_ns'] / 1e3:.0f} us", "map", first == "map")
