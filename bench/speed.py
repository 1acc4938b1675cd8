"""What does a trial cost, beside the call that it times?"""

import statistics

from harness import Bench, Run


def trial_cost(run: Run) -> float:
    """Wall time per trial, over the mean time of the calls themselves."""
    calls_ns: list[int] = list(run.result["controls"]["trial_ns"])
    for page in run.result["pages"]:
        calls_ns += page["trial_ns"]
    return run.seconds * 1e9 / int(run.result["trials"]) / statistics.mean(calls_ns)


def trials(bench: Bench) -> None:
    for restart in ("snapshot", "exec"):
        run = bench.bbprof("profile", "--no-plot", "-n9", f"--restart={restart}", "./staircase",
                           "staircase")
        bench.report(f"staircase by {restart}: trial over call", f"{trial_cost(run):.2f}")
