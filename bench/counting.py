"""Compares bbprof with ranking pages by their access counts, taken from valgrind's lackey."""

import collections
import json
import operator

from accuracy import write_text
from harness import Bench
from speed import BZIP2, profile

LACKEY = ("valgrind", "--tool=lackey", "--trace-mem=yes")
CHASED_PAGES = 16


def lackey(bench: Bench) -> None:
    """Compares lackey's runtime with bbprof's.

    The trace is discarded, so this understates the time that it takes to get counts from it.
    """
    write_text(bench, "text", 90_000)
    _, seconds = bench.run(*LACKEY, "--log-file=/dev/null", BZIP2[0], *BZIP2[3:])
    own = profile(bench, *BZIP2).seconds
    bench.report("trace of bzip2, over its profile",
                 f"{seconds / own:.1f} ({seconds:.1f} s against {own:.1f} s)")


def count_accesses(bench: Bench, page_bytes: int) -> collections.Counter[int]:
    """Returns lackey's count of data accesses for each page, by its index in lure's buffer."""
    output, _ = bench.run(*LACKEY, "--log-file=trace", "./lure", "20")
    with (bench.folder / "trace").open() as trace:
        return collections.Counter((int(line[3:].split(",")[0], 16) - int(output, 16)) // page_bytes
                                   for line in trace if line[:2] in (" L", " S", " M"))


def lure(bench: Bench) -> None:
    """Compares both rankings by the slowdown that is left when their top pages are cached."""
    target = ("--regions=heap", "./lure", "lure")
    result = profile(bench, *target).result
    page_bytes = result["machine"]["page_bytes"]
    counts = count_accesses(bench, page_bytes)
    left = {}
    for name in ("bbprof", "access count"):
        if name != "bbprof":
            for page in result["pages"]:
                page["impact"] = counts[page["object_offset_bytes"] // page_bytes]
            result["pages"].sort(key=operator.itemgetter("impact"), reverse=True)
        (bench.folder / "ranking.json").write_text(json.dumps(result))
        rank = bench.bbprof("rank", "--no-plot", "-i", "ranking.json", *target).result
        added: dict[int, float] = {point["pages"]: point["runtime_ns"] - rank["baseline_ns"]
                                   for point in rank["points"]}
        nearest = min(added, key=lambda pages: abs(pages - CHASED_PAGES))
        left[name] = added[nearest] / added[0]
        chased = sum(page["object_offset_bytes"] >= CHASED_PAGES * page_bytes
                     for page in result["pages"][:CHASED_PAGES])
        bench.report(f"by {name}: slowdown left by the top {nearest}",
                     f"{left[name]:.0%}, with {chased} chased pages among them")
    bench.report("bbprof's over the count's", f"{left['bbprof'] / left['access count']:.2f}", "< 1",
                 left["bbprof"] < left["access count"])
