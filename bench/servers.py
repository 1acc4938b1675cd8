"""Runs Debian's redis-server, nginx and PostgreSQL on loopback, under a checking client."""

import contextlib
import glob
import socket
import struct
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from io import BufferedReader
from pathlib import Path

from harness import Bench

KEYS = 2000


@dataclass
class Server:
    """The process that answers one connection, and a function that makes and checks request n."""

    pid: int
    ask: Callable[[int], None]


def value_of(n: int) -> bytes:
    return b"%0100d" % (n % KEYS * 7919)


def expect(got: bytes, wanted: bytes) -> None:
    if got != wanted:
        raise RuntimeError(f"the server replied {got!r}, and not {wanted!r}")


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


@contextlib.contextmanager
def connection(process: subprocess.Popen[bytes],
               port: int) -> Iterator[tuple[socket.socket, BufferedReader]]:
    """Connects once the server listens. A reply that takes 30 s counts as lost."""
    while True:
        try:
            peer = socket.create_connection(("127.0.0.1", port), timeout=30)
            break
        except ConnectionRefusedError:
            if process.poll() is not None:
                raise
            time.sleep(0.05)
    with peer, peer.makefile("rb") as replies:
        yield peer, replies


@contextlib.contextmanager
def redis(bench: Bench) -> Iterator[Server]:
    port = free_port()
    with (bench.background("redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", "",
                           "--logfile", "redis.log") as process,
          connection(process, port) as (peer, replies)):
        def ask(n: int) -> None:
            peer.sendall(b"SET k%d %s\r\nGET k%d\r\nINCR count\r\n"
                         % (n % KEYS, value_of(n), n % KEYS))
            wanted = b"+OK\r\n$100\r\n%s\r\n:%d\r\n" % (value_of(n), n + 1)
            expect(replies.read(len(wanted)), wanted)

        yield Server(process.pid, ask)


@contextlib.contextmanager
def nginx(bench: Bench) -> Iterator[Server]:
    port = free_port()
    paths = "".join(f"{kind}_temp_path nginx-{kind};"
                    for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (bench.folder / "nginx.conf").write_text(
        f"daemon off; pid nginx.pid; events {{}} http {{ access_log off; {paths}"
        f"keepalive_requests 1000000000; server {{ listen 127.0.0.1:{port};"
        'location / { return 200 "$arg_v"; } } }')
    with (bench.background("/usr/sbin/nginx", "-p", str(bench.folder), "-c", "nginx.conf", "-e",
                           "nginx.log") as process,
          connection(process, port) as (peer, replies)):
        def ask(n: int) -> None:
            peer.sendall(b"GET /?v=%s HTTP/1.1\r\nHost: test\r\n\r\n" % value_of(n))
            expect(replies.readline(), b"HTTP/1.1 200 OK\r\n")
            while replies.readline().strip():
                pass
            expect(replies.read(100), value_of(n))

        ask(0)
        worker = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text()
        yield Server(int(worker), ask)


def read_messages(replies: BufferedReader) -> dict[bytes, bytes]:
    """Reads PostgreSQL's messages up to ReadyForQuery, and returns the last of each type."""
    messages: dict[bytes, bytes] = {}
    while b"Z" not in messages:
        kind, length = struct.unpack("!cI", replies.read(5))
        messages[kind] = replies.read(length - 4)
        expect(messages.get(b"E", b""), b"")
    return messages


@contextlib.contextmanager
def postgres(bench: Bench) -> Iterator[Server]:
    port = free_port()
    programs = sorted(glob.glob("/usr/lib/postgresql/*/bin"))[-1]
    bench.run(f"{programs}/initdb", "--no-sync", "--auth=trust", "--username=test", "pgdata")
    with bench.background(f"{programs}/postgres", "-D", "pgdata", "-h", "127.0.0.1", "-p",
                          str(port), "-k", "", "-c", "log_min_messages=fatal") as process:
        while "ready" not in read_if_there(bench.folder / "pgdata/postmaster.pid"):
            if process.poll() is not None:
                raise RuntimeError("PostgreSQL has not started")
            time.sleep(0.05)
        with connection(process, port) as (peer, replies):
            def query(text: bytes) -> dict[bytes, bytes]:
                peer.sendall(b"Q" + struct.pack("!I", len(text) + 5) + text + b"\0")
                return read_messages(replies)

            def ask(n: int) -> None:
                expect(query(b"SELECT v FROM t WHERE k = %d" % (n % KEYS))[b"D"][6:], value_of(n))

            login = b"\0\3\0\0user\0test\0database\0postgres\0\0"
            peer.sendall(struct.pack("!I", len(login) + 4) + login)
            backend, = struct.unpack("!I", read_messages(replies)[b"K"][:4])
            query(b"CREATE TABLE t(k int PRIMARY KEY, v text); INSERT INTO t SELECT k, "
                  b"lpad((k * 7919)::text, 100, '0') FROM generate_series(0, %d) k" % KEYS)
            yield Server(backend, ask)


def read_if_there(path: Path) -> str:
    return path.read_text() if path.exists() else ""


SERVERS = {"redis-server": redis, "nginx": nginx, "PostgreSQL": postgres}


class Client:
    """Sends a server one request after another. A wrong or lost reply raises an exception."""

    def __init__(self, server: Server) -> None:
        self.server = server
        self.requests = 0

    def rate_during(self, work: Callable[[], object]) -> float:
        """Returns the requests per second while work runs on another thread."""
        failures: list[Exception] = []

        def run() -> None:
            try:
                work()
            except Exception as failure:
                failures.append(failure)

        thread = threading.Thread(target=run)
        first, start = self.requests, time.monotonic()
        thread.start()
        try:
            while thread.is_alive():
                self.server.ask(self.requests)
                self.requests += 1
        finally:
            thread.join()
        if failures:
            raise failures[0]
        return (self.requests - first) / (time.monotonic() - start)
