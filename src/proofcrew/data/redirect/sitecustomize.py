"""Loaded by every Python that starts in a worktree. It runs on the project's interpreter, whatever its version."""

from __future__ import annotations

import os
import sys

DATA = os.path.dirname(os.path.dirname(__file__))


def start(folder: str, name: str) -> None:
    """By its path, so that no file of the project can stand in for it; as `<name>`, so that coverage leaves it out."""
    module = type(sys)(name)
    module.__file__ = os.path.join(DATA, folder, name + ".py")
    with open(module.__file__, "rb") as source:
        exec(compile(source.read(), "<" + name + ">", "exec"), module.__dict__)
    module.install()


def install() -> None:
    if "CREW_WORKTREE" in os.environ and "CREW_CHECKOUT" in os.environ:
        start("redirect", "crew_own_code")
    if os.environ.get("CREW_BORROWED") == os.path.realpath(sys.prefix) and hasattr(sys, "addaudithook"):
        start("redirect", "crew_borrowed")
    if "CREW_GATE" in os.environ:
        start("reporters", "crew_gate")
    # Give way to the interpreter's own sitecustomize, which this file hides.
    here = os.path.dirname(__file__)
    for folder in sys.path:
        hidden = os.path.join(folder, "sitecustomize.py")
        if not folder.endswith(os.sep.join(here.split(os.sep)[-2:])) and os.path.isfile(hidden):
            with open(hidden, "rb") as source:
                exec(compile(source.read(), hidden, "exec"), {"__name__": __name__, "__file__": hidden})
            return


install()
