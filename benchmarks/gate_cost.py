"""What the gate costs beside one plain run of the check, with the base's result cached."""

import os
import resource
import statistics
import subprocess
import sys
import time

from gate_support import Project, isolate, judge, scratch, survey

CHECK = "python -m pytest -q"
SOURCE = "def work(n):\n    return sum(i % 7 for i in range(n))\n"
# Each process adds its CPU time to a log as it ends; the keeper's children are not ours to ask about.
TIMED = CHECK + "; code=$?; times >> {log}; exit $code"


def suite(files, tests, size):
    body = "from calc import work\n" + "".join(f"\n\ndef test_{n}():\n    assert work({size})\n" for n in range(tests))
    return {"calc.py": SOURCE} | {f"tests/test_part{n}.py": body for n in range(files)}


def own_cpu():
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def logged_cpu(log):
    times = [word.removesuffix("s").split("m") for word in log.read_text().split()]
    log.unlink()
    return sum(60 * int(minutes) + float(seconds) for minutes, seconds in times)


def timed(work):
    wall, cpu = time.monotonic(), own_cpu()
    result = work()
    return result, time.monotonic() - wall, own_cpu() - cpu


def changes(files):
    source = {"calc.py": SOURCE + "\n\ndef rest():\n    return 0\n"}
    test = files["tests/test_part0.py"] + "\n\ndef test_rest():\n    assert __import__('calc').rest() == 0\n"
    return {"source only": source, "source and a new test": source | {"tests/test_part0.py": test}}


def compare(folder, title, files):
    """Yields the ratio of wall times and our own CPU time, for each kind of change."""
    log = folder.with_suffix(".log")
    project, check = Project.create(folder, files | {".gitignore": "__pycache__\n"}), TIMED.format(log=log)
    _, plain, _ = timed(lambda: subprocess.run(check, shell=True, cwd=folder, check=True, capture_output=True))
    plain_cpu = logged_cpu(log)
    print(f"{title}: a plain run takes {plain:.1f} s ({plain_cpu:.1f} s of CPU)")
    survey(project, check)
    log.unlink()
    for name, change in changes(files).items():
        project.commit(change)
        evidence, wall, cpu = timed(lambda: judge(project, check))
        assert evidence.verdict == "passed", evidence.findings
        total = (logged_cpu(log) + cpu) / plain_cpu
        print(f"  {name:22} wall {wall / plain:.2f}x, CPU {total:.2f}x, our own CPU {cpu:.2f} s")
        project.git("reset", "-q", "--hard", "HEAD~")
        yield wall / plain, cpu


def trivial(folder):
    project, costs = Project.create(folder, {"README.md": ""}), []
    for number in range(11):
        project.commit({f"part{number}.py": "x = 1\n"})
        costs.append(timed(lambda: judge(project, "true"))[2])
    print(f"`true`, one file added: {1000 * sorted(costs)[5]:.0f} ms of our own CPU, git included (median of 11)")


def main():
    with scratch() as folder:
        isolate(folder)
        print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")
        trivial(folder / "trivial")
        slow = [*compare(folder / "slow", "200 busy tests", suite(20, 10, 2_200_000))]
        rounds = [[*compare(folder / f"many{n}", "20,000 tests", suite(200, 100, 9))] for n in range(3)]  # it is noisy
    many = [tuple(map(statistics.median, zip(*change, strict=True))) for change in zip(*rounds, strict=True)]
    print("medians of wall time with 20,000 tests:", ", ".join(f"{ratio:.2f}x" for ratio, _ in many))
    print(f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")
    return 0 if max(ratio for ratio, _ in slow + many) <= 1.5 and max(cpu for _, cpu in many) < 1 else 1


if __name__ == "__main__":
    sys.exit(main())
