"""Every Python example in the guides, against the real libraries. A guide's examples run in order, as one program."""

import re
import subprocess
from pathlib import Path

import pytest

from proofcrew.config.files import DATA

PYTHON = Path(__file__).parents[2] / ".tools/guides/bin/python"
BLOCKS = {
    path.stem: blocks
    for path in sorted((DATA / "guides").glob("*.md"))
    if (blocks := re.findall(r"(?ms)^```python\n(.*?)^```", path.read_text()))
}


def test_each_framework_guide_has_an_example_that_asserts_something():
    frameworks = {path.stem for pattern in ("lang*.md", "deep-*.md") for path in (DATA / "guides").glob(pattern)}
    assert len(frameworks) == 11
    assert {name for name, blocks in BLOCKS.items() if "\nassert " in "".join(blocks)} == frameworks


@pytest.mark.slow
@pytest.mark.parametrize("name", BLOCKS)
def test_the_examples_run_with_no_deprecated_call(name, tmp_path):
    assert PYTHON.exists(), "install requirements-guides.txt into a virtual environment at .tools/guides"
    (fakes,) = (block for blocks in BLOCKS.values() for block in blocks if block.startswith("# fakes.py"))
    (tmp_path / "fakes.py").write_text(fakes)
    (tmp_path / "example.py").write_text("\n".join(BLOCKS[name]))
    done = subprocess.run([PYTHON, "example.py"], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
