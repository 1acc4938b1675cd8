"""Measures the overhead of "bbprof regulate", and its accuracy by the workload's own count."""

import json
import shutil
import statistics
from pathlib import Path

from harness import Bench, Result

SOURCE = Path(__file__).resolve().parent / "workloads" / "spender.c"
BUDGETS = {"100MB/s": 1e8, "1GB/s": 1e9, "3GB/s": 3e9}
TURNS = 101


def build(bench: Bench) -> None:
    shutil.copy(SOURCE, bench.folder)
    bench.run("./bbprof", "cc", "--all", "-O2", "-D_GNU_SOURCE", SOURCE.name, "-o", "counted")


def own_report(output: str) -> tuple[float, float]:
    """Returns the workload's mean rate, and its highest rate over any 100 ms."""
    amount, seconds, worst = (float(word) for word in output.split()[:3])
    return amount / seconds, worst


def hold(bench: Bench, source: str, budget: str, *workload: str) -> tuple[float, float, Result]:
    """Runs the workload under a budget. Returns own_report() and bbprof's record of the run."""
    output, _ = bench.run("./bbprof", "regulate", "--no-plot", f"--source={source}",
                          f"--budget={budget}", workload[0], "--", *workload[1:])
    result = json.loads((bench.folder / "bbprof-regulate.json").read_text())
    return *own_report(output), result["subjects"][0]


def check(bench: Bench, source: str, budget: str, per_s: float, *workload: str) -> None:
    rate, worst, subject = hold(bench, source, budget, *workload)
    window = (f"{worst / per_s:.1%}" if worst else
              f"{subject['worst_per_s'] / per_s:.1%} by bbprof's count")
    bench.report(f"{workload[1]} at {budget}", f"{rate / per_s:.1%}; worst 100 ms {window}",
                 "90 to 102%", 0.9 <= rate / per_s <= 1.02)


def budgets(bench: Bench) -> None:
    build(bench)
    for budget, per_s in BUDGETS.items():
        for way, seconds in (("loop", 10), ("read", 2), ("copy", 2), ("threads", 2), ("forks", 2)):
            check(bench, "roi", budget, per_s, "./counted", way, str(per_s * seconds))
    for per_s in (1e4, 5e4, 2e5):
        check(bench, "event:page-faults", f"{per_s / 1e3:.0f}k/s", per_s, "./spender", "faults",
              str(per_s * 3))
    attached(bench)


def attached(bench: Bench) -> None:
    """Holds a running process. It waits for the attach, and then becomes the workload."""
    script = ('sh -c \'until grep -q "^TracerPid:.[1-9]" /proc/$$/status; do sleep 0.01; done; '
              'exec ./spender faults $0\' $1 & '
              './bbprof regulate --no-plot --source=event:page-faults --budget=$2 -p $! >/dev/null '
              '|| { kill $!; exit 1; }')
    for per_s in (1e4, 5e4, 2e5):
        budget = f"{per_s / 1e3:.0f}k/s"
        rate, worst = own_report(bench.run("sh", "-c", script, "sh", str(per_s * 3), budget)[0])
        bench.report(f"faults at {budget}, with -p",
                     f"{rate / per_s:.1%}; worst 100 ms {worst / per_s:.1%}", "90 to 102%",
                     0.9 <= rate / per_s <= 1.02)


def overhead(bench: Bench) -> None:
    """Measures the cost of a budget that is never reached.

    Short runs alternate on one core, because the speed of the machine drifts.
    """
    build(bench)
    for way in ("loop", "read", "copy"):
        work = [way, "1.5e9"]
        regulate = ["./bbprof", "regulate", "--no-plot", "--cpu=1"]
        commands = {
            "plain": ["taskset", "-c", "1", "./spender", *work],
            "alone": ["taskset", "-c", "1", "./counted", *work],
            "counting": ["./bbprof", "roi", "--no-plot", "taskset", "--", "-c", "1", "./counted",
                         *work],
            "roi": [*regulate, "--source=roi", "--budget=1TB/s", "./counted", "--", *work],
            "event": [*regulate, "--source=event:page-faults", "--budget=1G/s", "./spender", "--",
                      *work]}
        turns = [{name: own_report(bench.run(*command)[0])[0] for name, command in commands.items()}
                 for _ in range(TURNS)]
        for name, base, goal in (("roi", "alone", True), ("roi", "counting", True),
                                 ("roi", "plain", False), ("event", "plain", True)):
            cost = statistics.median(turn[base] / turn[name] for turn in turns) - 1
            bench.report(f"{way}: --source {name} against {base}", f"{cost:+.1%}",
                         "under 2%" if goal else "", not goal or cost < 0.02)
