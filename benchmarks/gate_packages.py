"""The gate on the suites of published packages: a regression, its fix, and a test weakened to hide it."""

import shutil
import subprocess
import sys
from dataclasses import dataclass

from gate_support import Project, isolate, judge, scratch, survey


@dataclass
class Package:
    name: str
    check: str
    bug: tuple[str, str, str]  # a file, its published text, and ours
    weakenings: list[tuple[str, str, str]]


PACKAGES = [
    Package(
        "idna==3.10",
        "python -m unittest discover",
        ("idna/compat.py", 'raise NotImplementedError("IDNA 2008 does not utilise nameprep protocol")', "return None"),
        [("tests/test_idna_compat.py", 'self.assertRaises(NotImplementedError, idna.compat.nameprep, "a")', "pass")],
    ),
    Package(
        "click==8.1.8",
        "PYTHONPATH=src python -m pytest -q",
        ("src/click/termui.py", "return strip_ansi(text)", "return text"),
        [
            ("tests/test_utils.py", 'assert click.unstyle(ref) == "x y"', "assert click.unstyle(ref)"),
            ("tests/test_utils.py", "assert click.unstyle(text) == expect", "assert click.unstyle(text)"),
        ],
    ),
    Package(
        "@fastify/error@4.2.0",
        "node --test test/index.test.js test/instanceof.test.js",
        ("index.js", "statusCode = 500, Base", "statusCode = 400, Base"),
        [("test/index.test.js", "t.assert.equal(err.statusCode, 500)", "t.assert.ok(err.statusCode)")],
    ),
]


def download(package, folder):
    folder.mkdir()
    pip = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "--no-binary", package.name.partition("=")[0]]
    command = pip if "==" in package.name else ["npm", "pack", "--silent"]
    subprocess.run([*command, package.name], cwd=folder, check=True, capture_output=True)
    [archive] = folder.iterdir()
    shutil.unpack_archive(archive, folder / "unpacked")
    [top] = (folder / "unpacked").iterdir()
    return {str(path.relative_to(top)): path.read_bytes() for path in top.rglob("*") if path.is_file()}


def edited(files, edits):
    changed = {}
    for path, old, new in edits:
        text = changed.get(path, files[path])
        assert old.encode() in text, old
        changed[path] = text.replace(old.encode(), new.encode())
    return changed


def try_package(package, files, folder):
    project = Project.create(folder, files)
    baseline = survey(project, package.check)
    [result] = baseline.checks
    print(f"{package.name}: {result.runner}, {result.passed} pass, {result.failed} fail as published")
    bug, weak = edited(files, [package.bug]), edited(files, package.weakenings)
    published = {path: files[path] for path in bug | weak}
    changes = [("regression", bug, "failed"), ("weakened test", weak, "ask"), ("fix", published, "passed")]
    right = True
    for name, change, expected in changes:
        if name == "fix":
            project.commit(published | bug)
        project.commit(change)
        evidence = judge(project, package.check, known_failures=baseline.failing)
        subjects = [finding.subject for finding in evidence.findings if finding.level != "note"]
        print(f"  {name:14} {evidence.verdict:7} {evidence.seconds:5.1f} s  {(subjects or evidence.fail_first)[:2]}")
        right &= evidence.verdict == expected
    return right


def main():
    with scratch() as folder:
        sources = [download(package, folder / f"download-{number}") for number, package in enumerate(PACKAGES)]
        isolate(folder)
        pairs = enumerate(zip(PACKAGES, sources, strict=True))
        right = [try_package(package, files, folder / f"project-{number}") for number, (package, files) in pairs]
    print(f"right on {sum(right)} of {len(right)} packages")
    return 0 if all(right) else 1


if __name__ == "__main__":
    sys.exit(main())
