"""Ending what a dead engine left behind, if its keeper was killed with it."""

import contextlib

MARK = "CREW_LEASE"  # in the environment of everything that runs in a worktree; unique to one use of it


def sweep(lease: str) -> int:
    """Ends the processes that carry this lease, and returns how many there were."""
    import psutil

    ours = [p for p in psutil.process_iter(["environ"]) if (p.info["environ"] or dict[str, str]()).get(MARK) == lease]
    alive = ours
    for end in (psutil.Process.terminate, psutil.Process.kill):
        for process in alive:
            with contextlib.suppress(psutil.Error):
                end(process)
        alive = psutil.wait_procs(alive, timeout=2)[1]
    return len(ours)
