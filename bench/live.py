"""Measures what live trials cost a running process, and whether they agree with snapshots."""

import os
import statistics
import time

from harness import Bench, Result
from servers import SERVERS, Client

ROUNDS = 3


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
            normal = [client.rate_during(lambda: time.sleep(2))]
            listing, profiling, pauses = [], [], []
            for _ in range(ROUNDS):
                rates = profile_busiest(bench, client, "--time-limit=5s")
                normal.append(client.rate_during(lambda: time.sleep(2)))
                listing.append(rates[0] / statistics.mean(normal[-2:]))
                profiling.append(rates[1] / statistics.mean(normal[-2:]))
                pauses.append(rates[2]["longest_pause_ns"] / 1e6)
        for command, shares in (("functions", listing), ("profile", profiling)):
            bench.report(f"{name}: throughput under {command}", f"{statistics.median(shares):.0%}",
                         ">= 90%", statistics.median(shares) >= 0.9)
        after = statistics.median(normal[1:]) / normal[0]
        bench.report(f"{name}: throughput afterwards", f"{after:.0%} of {normal[0]:.0f}/s",
                     ">= 90%", after >= 0.9)
        bench.report(f"{name}: longest pause of a profile",
                     f"{statistics.median(pauses):.1f} ms, in {rates[2]['target']['function']}")


def costs(profile: Result) -> dict[str, float]:
    return {entry["name"]: entry["cold_cost_ns"] for entry in profile["objects"]}


def live_agreement(bench: Bench) -> None:
    """Profiles a control loop by snapshots and live, in turns, and compares its three tables."""
    pairs = []
    for _ in range(ROUNDS):
        snapshot = bench.bbprof("profile", "--no-plot", "--backend=cold", "--call=10",
                                "--then=kill", "./control_loop", "control_loop").result
        with bench.background("./control_loop", "100") as process:
            assert process.stdout and process.stdout.readline()
            live = bench.bbprof("profile", "--no-plot", f"--pid={process.pid}", "--time-limit=6s",
                                "control_loop").result
        pairs.append((costs(live), costs(snapshot)))
    for name in ("map", "gains", "samples"):
        ratio = statistics.median(live[name] / snapshot[name] for live, snapshot in pairs)
        bench.report(f"{name}: live cold cost over a snapshot's",
                     f"{ratio:.2f} of {pairs[-1][1][name] / 1e3:.1f} us", "0.8 to 1.2",
                     0.8 <= ratio <= 1.2)


def deadline(bench: Bench) -> None:
    """Counts the periods that a SCHED_DEADLINE task misses in 8 s, alone and while it is profiled."""
    if os.geteuid():
        bench.report("missed periods", "not measured, since SCHED_DEADLINE needs root")
        return
    missed: dict[bool, list[int]] = {False: [], True: []}
    for is_profiled in (False, True) * ROUNDS:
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
