"""Measures how finely "bbprof inject" controls traffic, and whether its safe intensity holds."""

import os
import statistics
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import Bench, Result

BOUND = 0.1
FRESH = 20
MIN_INTENSITY = 0.0002
NEAR_NS = 250
TARGETS = "50MB/s,200MB/s,1GB/s,2GB/s,4GB/s,8GB/s"
TASKS = {
    "sequential 512K": ["--phase=512K"],
    "sequential 32K": ["--phase=32K"],
    "sequential 8K": ["--phase=8K"],
    "random 512K": ["--pattern=random"],
    "hashjoin": ["./hashjoin", "hashjoin"],
    "periodic": ["./periodic", "periodic", "--then=kill", "--call=1-32"],
}


def inject(bench: Bench, *words: str) -> Result:
    return bench.bbprof("inject", "--no-plot", *words).result


def injected(result: Result, how: str) -> list[Result]:
    return [point for point in result["points"] if point["control"] == how and point["intensity"]]


def control(bench: Bench) -> None:
    sweep = inject(bench, "--sweep", "--control=both")
    aimed = inject(bench, f"--rate={TARGETS}", "--control=both")
    for how in ("voluntary", "regulated"):
        points = injected(sweep, how)
        rates = [point["bytes_per_s"] for point in points]
        rises = sum(after > before for before, after in zip(rates, rates[1:]))
        bench.report(f"{how}: bandwidth against intensity",
                     f"rises at {rises} of {len(rates) - 1} steps, {rates[-1] / rates[0]:.0f}-fold",
                     "all, 50-fold", rises == len(rates) - 1 and rates[-1] > 50 * rates[0])
        misses = [point["bytes_per_s"] / point["target_per_s"] - 1
                  for point in injected(aimed, how) if point["target_per_s"]]
        bench.report(f"{how}: {len(misses)} targets from 50MB/s to 8GB/s",
                     f"{min(misses):+.1%} to {max(misses):+.1%}", "within 5%",
                     -0.05 <= min(misses) and max(misses) <= 0.05)
        near = min(points, key=lambda point: abs(float(point["injection_rate"]) - 0.08))
        bench.report(f"{how}: fullest 20 us at a rate of {near['injection_rate']:.0%}",
                     f"{near['peak_bytes_per_s'] / near['bytes_per_s']:.1f} times the mean")
        bench.report(f"{how}: slowdown at full intensity", f"{points[-1]['slowdown']:+.1%}")


def are_near(bench: Bench) -> bool:
    """Returns whether cores 0 and 1 seem to share a last-level cache at the moment.

    A hypervisor moves virtual cores around, and cores that share that cache interfere far more.
    """
    return float(bench.run("./distance")[0]) < NEAR_NS


def experiment(bench: Bench, intensity: float, task: list[str]) -> Result:
    return injected(inject(bench, f"--intensity={intensity}", *task), "voluntary")[0]


def bound(bench: Bench) -> None:
    """Finds each task's safe intensity, and checks it in independent experiments.

    Each experiment is a new process that measures its own solo baseline.
    """
    for name, task in TASKS.items():
        found = inject(bench, f"--max-slowdown={BOUND:.0%}", *task)
        intensity = found["safe_intensity"]
        if not intensity:
            bench.report(name, f"no safe intensity: {found['verdict']}", "an intensity", False)
            continue
        fresh = [(experiment(bench, intensity, task), are_near(bench)) for _ in range(FRESH)]
        kept = statistics.mean(point["kept"] for point, _ in fresh)
        held = [point["slowdown"] <= BOUND for point, _ in fresh]
        close = [good for good, (_, near) in zip(held, fresh) if near]
        rate = statistics.median(point["injection_rate"] for point, _ in fresh)
        bench.report(f"{name}: intensity {intensity:.2%}, rate {rate:.0%}",
                     f"{kept:.1%} of runs and {sum(held)} of {FRESH} experiments keep the bound",
                     "19 of 20", kept >= 0.95 and sum(held) >= FRESH - 1)
        broken = sum(point["slowdown_low"] > BOUND for point, _ in fresh)
        bench.report("  with the cores near; beyond doubt",
                     f"{sum(close)} of {len(close)} keep it; {broken} break it")
        if sum(held) < FRESH - 1:
            calm = sum(experiment(bench, MIN_INTENSITY, task)["slowdown"] <= BOUND
                       for _ in range(FRESH))
            bench.report("  with next to no injection", f"{calm} of {FRESH} keep it")


def steering(bench: Bench) -> None:
    for how in ("voluntary", "regulated"):
        result = inject(bench, "--steer", f"--control={how}", "./periodic", "periodic",
                        "--", "9000")
        moments = result["timeline"]
        third = len(moments) // 3
        rates = [statistics.mean(moment["per_s"] for moment in moments[at:at + third]) / 1e9
                 for at in (0, third, 2 * third)]
        kept = result["points"][0]["kept"]
        bench.report(f"{how}: a task that reads, computes, reads",
                     f"{kept:.1%} of calls in time, at {', '.join(f'{r:.1f}' for r in rates)} GB/s",
                     "95%", kept >= 0.95)


def phases(bench: Bench) -> None:
    """Measures gesummv and a neighbor kernel that share a PREM token.

    gesummv always waits for the token. Without the token, the neighbor waits too (0:0), is
    throttled (1:30), or runs at full speed (1:0).
    """
    token = f"bench-{os.getpid()}"

    def speed(kernel: str, cpu: int, throttle: str) -> float:
        return float(bench.run("env", f"BBPROF_THROTTLE={throttle}", "taskset", "-c", str(cpu),
                               f"./{kernel}", "1000", token)[0].split()[0])

    for kernel in ("gesummv", "gemm", "jacobi"):
        speeds: dict[str, list[tuple[float, float]]] = {"0:0": [], "1:30": [], "1:0": []}
        for _ in range(5):
            alone = speed("gesummv", 1, "0:0"), speed(kernel, 0, "0:0")
            for throttle, pairs in speeds.items():
                with ThreadPoolExecutor() as pool:
                    own, other = pool.map(speed, ("gesummv", kernel), (1, 0), ("0:0", throttle))
                pairs.append((own / alone[0], other / alone[1]))
        for throttle, pairs in speeds.items():
            own, other = (statistics.median(column) for column in zip(*pairs))
            bench.report(f"gesummv beside {kernel} at {throttle}",
                         f"{own:.2f} and {other:.2f} of their speed alone")
    Path(f"/dev/shm/bbprof-prem.{token}").unlink()
