"""Runs `go` or `cargo`. For `test`, asks for a result per test and keeps a copy of what is said."""

import json
import os
import re
import subprocess
import sys
from typing import Any

_CARGO_DROPPED = ("-q", "--quiet", "--nocapture", "--no-capture", "--no-fail-fast", "--fail-fast")


def go_arguments(before: list[str], after: list[str], names: list[str]) -> list[str]:
    kept = [word for word in after if word.lstrip("-") != "failfast"]
    only = [f"-run=^({'|'.join(map(re.escape, names))})$"] if names else []
    return [*before, "-json", "-count=1", *only, *kept]  # a cached result would hide a flaky test


def cargo_arguments(before: list[str], after: list[str], names: list[str]) -> list[str]:
    before, after = ([word for word in words if word not in _CARGO_DROPPED] for words in (before, after))
    only = [*([] if "--" in after else ["--"]), *names] if names else []
    return [*before, "--no-fail-fast", *after, *only]


def readable(line: bytes) -> bytes:
    """A line of `go test -json` as `go test` would have shown it."""
    try:
        said = json.loads(line).get("Output", "") if line.startswith(b"{") else None
    except ValueError:
        said = None
    if said is None:
        return line
    return b"" if said.lstrip().startswith(("=== ", "--- PASS")) else said.encode(errors="replace")


def main(program: str, *words: str) -> int:
    position = words.index("test") + 1 if "test" in words else 0
    before, after = list(words[:position]), list(words[position:])
    is_test = position and (before[0] == "test" or before[0].startswith(("-", "+")))
    if not is_test or {"-c", "-list", "--list", "--no-run", "-h", "--help"} & set(after):
        os.execvp(program, [program, *words])
    folder = os.environ.pop("CREW_GATE")
    with open(os.path.join(folder, "order.json"), "rb") as source:
        order: dict[str, Any] = json.load(source)
    names = sorted({re.split(r"::| ", name)[-1] for _, name in order["only"]})
    arguments = (go_arguments if program == "go" else cargo_arguments)(before, after, [] if "" in names else names)
    env = {**os.environ, "CARGO_TERM_QUIET": "false", "CARGO_TERM_COLOR": "never", "RUST_TEST_NOCAPTURE": "0"}
    path = os.path.join(folder, f"{program}.{os.urandom(8).hex()}")
    with (
        open(path, "wb") as report,
        subprocess.Popen([program, *arguments], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, env=env) as child,
    ):
        report.write(json.dumps(os.getcwd()).encode() + b"\n")
        for line in child.stdout or ():
            report.write(line)
            sys.stdout.buffer.write(readable(line) if program == "go" and "-json" not in after else line)
            sys.stdout.buffer.flush()
    open(f"{path}.done", "wb").close()
    return 0 if order["lenient"] else child.returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
