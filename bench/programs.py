"""Profiles unmodified Debian programs, and checks that objects are named and runs agree."""

import json
import random

from accuracy import write_text
from harness import Bench, correlation, significant

TOP_OBJECTS = 5
SHOP = """
CREATE TABLE customers(id INTEGER PRIMARY KEY, region INT, name TEXT);
CREATE TABLE orders(customer INT, amount INT);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 4000)
    INSERT INTO customers SELECT i, i % 7, 'customer ' || i FROM n;
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 8000)
    INSERT INTO orders SELECT 1 + i * 7919 % 4000, i % 100 FROM n;
"""
JOIN = "SELECT sum(amount) FROM orders JOIN customers ON id = customer WHERE region < 3"


def profile_twice(bench: Bench, *words: str) -> float:
    """Reports how well two profiles agree, and returns the seconds that the slower one took."""
    first, second = (bench.bbprof("profile", "--no-plot", *words) for _ in range(2))
    totals = bench.bbprof("show", "--by=object", "bbprof-profile.json").result["totals"]
    objects = {page["object"] for page in second.result["pages"]} - {None}
    named = [total for total in totals if any(name in total["name"] for name in objects)]
    share = sum(total["share"] for total in named)
    seconds = max(first.seconds, second.seconds)
    r = correlation(first.result, second.result)

    bench.report("pages touched, and significant",
                 f"{len(second.result['pages'])}, {significant(second.result)}")
    bench.report("call, and the time to profile it",
                 f"{second.result['target']['call_first']}, {seconds:.1f} s"
                 f" by {second.result['restart']}")
    bench.report("correlation of two runs", f"{r:.3f}", ">= 0.9", r >= 0.9)
    bench.report("the same for heap and anonymous pages alone",
                 f"{correlation(first.result, second.result, 'heap', 'anon'):.3f}")
    bench.report("impact in named objects", f"{share:.0%}", "> 50%", share > 0.5)
    for total in totals[:TOP_OBJECTS]:
        print(f"    {total['share']:4.0%} in {total['significant_pages']:3} pages: {total['name']}")
    return seconds


def prepare_all(bench: Bench) -> dict[str, tuple[str, ...]]:
    """Writes the programs' inputs, and returns the words that profile each.

    The first calls of sqlite3_step read the schema, and the longest is the join. pigz calls
    deflate on a worker thread, beside a reader and a writer.
    """
    source = random.Random(1)
    records = [{"id": number, "kind": source.randrange(50), "name": f"x{source.randrange(1000)}"}
               for number in range(1500)]
    (bench.folder / "records.json").write_text(json.dumps(records))
    write_text(bench, "text", 90_000)
    if not (bench.folder / "shop.db").exists():
        bench.run("/usr/bin/sqlite3", "shop.db", SHOP)
    return {
        "bzip2": ("bzip2", "BZ2_compressBlock", "--", "-1", "-c", "text"),
        "sqlite3": ("--call=longest", "/usr/bin/sqlite3", "sqlite3_step", "--", "shop.db", JOIN),
        "jq": ("/usr/bin/jq", "jq_next", "--", "group_by(.kind) | map(length)", "records.json"),
        "pigz": ("--call=longest", "pigz", "deflate", "--", "-p2", "-c", "text"),
    }


def bzip2(bench: Bench) -> None:
    seconds = profile_twice(bench, *prepare_all(bench)["bzip2"])
    bench.report("time", f"{seconds:.1f} s", "< 60 s", seconds < 60)


def sqlite3(bench: Bench) -> None:
    profile_twice(bench, *prepare_all(bench)["sqlite3"])


def jq(bench: Bench) -> None:
    profile_twice(bench, *prepare_all(bench)["jq"])


def pigz(bench: Bench) -> None:
    profile_twice(bench, *prepare_all(bench)["pigz"])
