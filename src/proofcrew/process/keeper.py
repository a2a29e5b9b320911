"""The parent of every agent and check, so that none outlives the engine, even after `kill -9`.

Runs as `python -I -S keeper.py`, with a socket as stdin. For each job it forks a guardian, which starts the command and
holds one end of a line to the engine. When the command exits or the line closes, the guardian ends every descendant,
and only then reports the exit code. One keeper that forks costs a millisecond a job; a new interpreter costs fifteen.
"""

import contextlib
import ctypes
import marshal
import os
import select
import signal
import socket
import sys
import time

GRACE = 2.0  # seconds between SIGTERM and SIGKILL
PR_SET_CHILD_SUBREAPER = 36
LINUX = sys.platform == "linux"


def parents() -> dict[int, int]:
    """Every live process, with its parent."""
    if not LINUX:
        import subprocess

        with subprocess.Popen(["ps", "-axo", "pid=,ppid=,stat="], stdout=subprocess.PIPE, text=True) as ps:
            rows = map(str.split, ps.communicate()[0].splitlines())
        return {int(pid): int(parent) for pid, parent, state in rows if state[0] != "Z" and int(pid) != ps.pid}
    found: dict[int, int] = {}
    for name in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError, ValueError), open(f"/proc/{name}/stat", "rb") as stat:
            state, parent = stat.read().rpartition(b")")[2].split()[:2]
            if state != b"Z":
                found[int(name)] = int(parent)
    return found


def descendants(known: set[int]) -> set[int]:
    """The live ones among `known`, and all that descend from them or from us."""
    table = parents()
    family = known & table.keys() | {os.getpid()}
    while more := {pid for pid, parent in table.items() if parent in family} - family:
        family |= more
    return family - {os.getpid()}


def reap(codes: dict[int, int]) -> bool:
    """Collects the children that have exited. True while any remains."""
    try:
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            codes[ended[0]] = os.waitstatus_to_exitcode(ended[1])
    except ChildProcessError:
        return False
    return True


def end_all(known: set[int], codes: dict[int, int]) -> None:
    started = time.monotonic()
    asked: set[int] = set()
    # On Linux orphans become our children, so having no child means having no descendant.
    while reap(codes) if LINUX else descendants(known):
        waited = time.monotonic() - started
        if waited > 5 * GRACE:
            return  # not ours to signal, or stuck in the kernel
        known = descendants(known)
        for pid in known if waited > GRACE else known - asked:
            with contextlib.suppress(OSError):
                os.kill(pid, signal.SIGKILL if waited > GRACE else signal.SIGTERM)
        asked |= known
        time.sleep(0.01)
    reap(codes)


def launch(line: socket.socket, streams: list[int]) -> int:
    with line.makefile("rb") as job:
        argv, folder, env = marshal.loads(job.read(int.from_bytes(job.read(4))))
    os.chdir(folder)
    os.environ["PATH"] = env.get("PATH", os.defpath)
    actions = [(os.POSIX_SPAWN_DUP2, stream, number) for number, stream in enumerate(streams)]
    defaults = (signal.SIGPIPE, signal.SIGXFSZ)
    return os.posix_spawnp(argv[0], argv, env, file_actions=actions, setpgroup=0, setsigdef=defaults)


def guard(line: socket.socket, streams: list[int]) -> int:
    woken, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake)
    for number in (signal.SIGCHLD, signal.SIGTERM):
        signal.signal(number, lambda _number, _frame: None)
    try:
        child = launch(line, streams)
    except (OSError, ValueError) as error:
        os.write(streams[2], f"{error}\n".encode())
        return 127
    finally:
        for stream in streams:
            os.close(stream)
    codes: dict[int, int] = {}
    known = {child}
    while child not in codes:
        ready = select.select([line, woken], [], [], None if LINUX else 0.5)[0]
        if line in ready or (ready and signal.SIGTERM in os.read(woken, 4096)):
            break
        if not ready:
            known = descendants(known)  # without a subreaper, an orphan is ours only if we saw it in time
        reap(codes)
    end_all(known, codes)
    return codes.get(child, -signal.SIGKILL)


def main() -> None:
    engine = socket.socket(fileno=0)
    libc = ctypes.CDLL(None)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    # Descriptors: the line, three streams, then locks that must stay held for as long as any descendant lives.
    while descriptors := socket.recv_fds(engine, 1, 16)[1]:
        if os.fork() == 0:
            engine.close()
            for descriptor in descriptors:
                os.set_inheritable(descriptor, False)
            if LINUX:
                libc.prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
            line = socket.socket(fileno=descriptors[0])
            try:
                code = guard(line, descriptors[1:4])
                for lock in descriptors[4:]:
                    os.close(lock)
                line.sendall(b"%d" % code)
            finally:
                os._exit(0)
        for descriptor in descriptors:
            os.close(descriptor)
    os._exit(0)


if __name__ == "__main__":
    main()
