"""The test behind tests/servers. A wrong or lost reply, or a changed process, fails it."""

import sys
import tempfile
import time
from pathlib import Path

from harness import Bench
from live import profile_busiest
from servers import SERVERS, Client


def code_of(pid: int) -> list[bytes]:
    """Returns the process's executable mappings, and the contents of those that are files."""
    found = []
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
            addresses, permissions, *rest = line.split()
            start, end = (int(address, 16) for address in addresses.split("-"))
            if "x" in permissions:
                found.append(line.encode())
            if "x" in permissions and rest[-1].startswith("/"):
                memory.seek(start)
                found.append(memory.read(end - start))
    return found


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(sys.argv[1]), Path(folder))
        for name, start in SERVERS.items():
            with start(bench) as server:
                client = Client(server)
                client.rate_during(lambda: time.sleep(0.3))
                before = code_of(server.pid)
                profile = profile_busiest(bench, client, "-n5")[2]
                client.rate_during(lambda: time.sleep(0.3))
                assert code_of(server.pid) == before, f"the code of {name} has changed"
                assert profile["complete"] and profile["objects"], f"{name} has no profile"
                print(f"{name}: {client.requests} right replies, and a profile of",
                      profile["target"]["function"])


if __name__ == "__main__":
    main()
