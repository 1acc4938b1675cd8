"""An independent view of cacheability on x86-64: the page tables as QEMU's monitor walks them.

The guest writes a core's digit to its second serial port and spins. It gets back a line with that
core's non-cacheable user pages, which is also logged. "L" gets the log and empties it. "K" gets
the frames behind the kernel's own non-cacheable mappings. A NUL ends each answer.
"""

import re
import socket
import sys
from pathlib import Path

PROMPT = b"(qemu) "
UNCACHED_USER_PAGE = re.compile(rb"^0000([0-7][0-9a-f]{11}): [0-9a-f]{16} .{5}C.U", re.MULTILINE)
UNCACHED_KERNEL_FRAME = re.compile(rb"^f[0-9a-f]{15}: ([0-9a-f]{16}) .{5}C", re.MULTILINE)
# The guest's loop reads the port's status register.
SPINNING = re.compile(rb"RDX=0+2fd.*CPL=3", re.DOTALL)


def ask(monitor: socket.socket, command: str) -> bytearray:
    if command:
        monitor.sendall(command.encode() + b"\n")
    answer = bytearray()
    while not answer.endswith(PROMPT):
        chunk = monitor.recv(1 << 20)
        if not chunk:
            raise SystemExit("QEMU has gone")
        answer += chunk
    return answer


def look(monitor: socket.socket, core: int, wanted: re.Pattern[bytes]) -> bytes:
    ask(monitor, f"cpu {core}")
    while True:
        ask(monitor, "stop")
        spinning = SPINNING.search(ask(monitor, "info registers"))
        pages = wanted.findall(ask(monitor, "info tlb")) if spinning else []
        ask(monitor, "cont")
        if spinning:
            return b"".join(page + b" " for page in pages) + b"\n"


def listen(path: Path) -> socket.socket:
    server = socket.socket(socket.AF_UNIX)
    server.bind(str(path))
    server.listen()
    server.settimeout(60)
    return server


def main(folder: Path) -> None:
    servers = [listen(folder / name) for name in ("monitor", "guest")]
    (folder / "ready").touch()
    monitor, guest = (server.accept()[0] for server in servers)
    ask(monitor, "")
    log = b""
    while request := guest.recv(1):
        if request == b"L":
            guest.sendall(log + b"\0")
            log = b""
        elif request == b"K":
            guest.sendall(look(monitor, 0, UNCACHED_KERNEL_FRAME) + b"\0")
        elif request.isdigit():
            line = look(monitor, int(request), UNCACHED_USER_PAGE)
            log += line
            guest.sendall(line + b"\0")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
