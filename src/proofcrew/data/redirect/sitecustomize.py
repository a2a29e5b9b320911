"""Loaded by every Python that starts in a worktree, so that an editable install imports the worktree's code.

Without it tests would import the user's checkout: good fixes would fail and regressions pass. It runs on the project's
interpreter, whatever its version.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from typing import Any

CHECKOUT = os.path.join(os.environ.get("CREW_CHECKOUT", "\0"), "")
WORKTREE = os.path.join(os.environ.get("CREW_WORKTREE", ""), "")


def moved(path: str) -> str:
    """The worktree's twin of a source path in the checkout; any other path as it is."""
    if not os.path.isabs(path) or "-packages" in path or path.startswith((WORKTREE, sys.base_prefix + "/lib")):
        return path
    real = os.path.join(os.path.realpath(path), "")
    return (WORKTREE + real[len(CHECKOUT) :]).rstrip(os.sep) if real.startswith(CHECKOUT) else path


class Redirect:
    """Wraps an editable install's own finder, which maps names straight to the checkout."""

    def __init__(self, finder: Any) -> None:
        self.finder = finder

    def __getattr__(self, name: str) -> Any:
        return getattr(self.finder, name)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        from importlib.util import spec_from_file_location

        spec = self.finder.find_spec(name, path, target)
        if spec is None or not spec.origin or moved(spec.origin) == spec.origin:
            return spec
        if os.path.exists(moved(spec.origin)):
            return spec_from_file_location(name, moved(spec.origin))
        return None if spec.origin.endswith(".py") else spec  # a compiled module exists only where it was built


def report_to_gate() -> None:
    from importlib.machinery import SourceFileLoader

    path = os.path.join(os.path.dirname(os.path.dirname(__file__)), "reporters", "crew_gate.py")
    module = type(sys)("crew_gate")
    module.__file__ = path
    SourceFileLoader(module.__name__, path).exec_module(module)
    module.install()


def install() -> None:
    if "CREW_GATE" in os.environ:
        report_to_gate()
    sys.path[:] = [moved(entry) for entry in sys.path]
    for position, finder in enumerate(sys.meta_path):
        if "editable" in getattr(finder, "__module__", ""):
            sys.meta_path[position] = Redirect(finder)
    # Give way to the interpreter's own sitecustomize, which this file hides.
    here = os.path.dirname(__file__)
    for folder in sys.path:
        hidden = os.path.join(folder, "sitecustomize.py")
        if not folder.endswith(os.sep.join(here.split(os.sep)[-2:])) and os.path.isfile(hidden):
            with open(hidden, "rb") as source:
                exec(compile(source.read(), hidden, "exec"), {"__name__": __name__, "__file__": hidden})
            return


install()
