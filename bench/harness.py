"""What the benchmarks share: running bbprof as an ordinary user, and reporting figures."""

import contextlib
import json
import os
import re
import select
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

NOBODY = 65534
TARGETS = ("chase", "stages", "lasting", "harmless")

Result = dict[str, Any]


@dataclass
class Run:
    """One command's result file, and the wall time and memory that it took."""

    result: Result
    seconds: float
    peak_bytes: int


def user_for(privileged: bool) -> int | None:
    return NOBODY if os.geteuid() == 0 and not privileged else None


class Bench:
    """Runs commands in a scratch folder that holds copies of bbprof and the workloads."""

    def __init__(self, build: Path, folder: Path) -> None:
        self.folder = folder
        self.missed: list[str] = []
        folder.chmod(0o777)
        for program in [build / "bbprof", *(build / "bench").iterdir(),
                        *(build / "tests/targets" / name for name in TARGETS)]:
            shutil.copy(program, folder)
        shutil.copytree(build / "roi", folder / "roi")

    def watch(self, *command: str, privileged: bool = False) -> tuple[str, float, int]:
        """Runs a command, and returns its standard output, seconds and peak resident bytes.

        The peak excludes the command's children.
        """
        user = user_for(privileged)
        peak_bytes = 0
        with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
            start = time.monotonic()
            process = subprocess.Popen(
                command, cwd=self.folder, stdin=subprocess.DEVNULL, stdout=output, stderr=errors,
                user=user, group=user, extra_groups=[] if user else None)
            ended = os.pidfd_open(process.pid)
            while not select.select([ended], [], [], 0.1)[0]:
                status = Path(f"/proc/{process.pid}/status").read_text(errors="replace")
                peak_bytes = max([peak_bytes, *(int(kib) * 1024 for kib in
                                                re.findall(r"VmHWM:\s*(\d+)", status))])
            seconds = time.monotonic() - start
            os.close(ended)
            output.seek(0)
            errors.seek(0)
            if process.wait():
                raise RuntimeError(f"{' '.join(command)} failed:\n{errors.read().decode()}")
            return output.read().decode(errors="replace"), seconds, peak_bytes

    def run(self, *command: str, privileged: bool = False) -> tuple[str, float]:
        """Returns standard output and seconds. Drops root unless privileged is set."""
        return self.watch(*command, privileged=privileged)[:2]

    @contextlib.contextmanager
    def background(self, *command: str,
                   privileged: bool = False) -> Iterator[subprocess.Popen[bytes]]:
        """Runs a command, with its output in a pipe, and ends it with the block."""
        user = user_for(privileged)
        with subprocess.Popen(command, cwd=self.folder, stdin=subprocess.DEVNULL,
                              stdout=subprocess.PIPE, user=user, group=user,
                              extra_groups=[] if user else None) as process:
            try:
                yield process
            finally:
                process.terminate()

    def bbprof(self, command: str, *words: str, privileged: bool = False) -> Run:
        output, seconds, peak_bytes = self.watch("./bbprof", command, "--format=json", *words,
                                                 privileged=privileged)
        return Run(json.loads(output), seconds, peak_bytes)

    def report(self, name: str, figure: str, goal: str = "", met: bool = True) -> None:
        """Prints a figure with its goal, if it has one, and records a missed goal."""
        verdict = f"  [{goal}: {'met' if met else 'MISSED'}]" if goal else ""
        print(f"  {name:<44} {figure}{verdict}", flush=True)
        if not met:
            self.missed.append(f"{name.strip()}: {figure} (goal {goal})")


def impacts(profile: Result) -> dict[tuple[str, int], float]:
    return {(page["mapping"], page["offset"]): page["impact"] for page in profile["pages"]}


def correlation(first: Result, second: Result, *regions: str) -> float:
    """Returns Pearson's r of the impacts in two profiles. A missing page counts as 0."""
    a, b = (impacts({"pages": [page for page in profile["pages"]
                               if not regions or page["region"] in regions]})
            for profile in (first, second))
    pages = sorted(a.keys() | b.keys())
    return statistics.correlation([a.get(page, 0) for page in pages],
                                  [b.get(page, 0) for page in pages])


def significant(profile: Result) -> int:
    return sum(page["significant"] for page in profile["pages"])


def warnings(result: Result) -> list[str]:
    return [warning["code"] for warning in result["warnings"]]
