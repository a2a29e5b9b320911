"""Reports each test that unittest's text runner runs to the gate."""

from __future__ import annotations

import os
import sys
import traceback
from typing import Any

_STATUSES = {
    "addSuccess": "passed",
    "addFailure": "failed",
    "addError": "failed",
    "addUnexpectedSuccess": "failed",
    "addSkip": "skipped",
    "addExpectedFailure": "skipped",
}


def file_of(module: str) -> str:
    if loaded := getattr(sys.modules.get(module), "__file__", None):
        return os.path.abspath(loaded)
    stems = [os.path.abspath(os.path.join(folder, *module.split("."))) for folder in sys.path]
    paths = [stem + ending for stem in stems for ending in (".py", "/__init__.py")]
    return next(filter(os.path.isfile, paths), module)


def identify(test: Any) -> tuple[str, str]:
    test = getattr(test, "test_case", test)  # a subtest
    kind: Any = test.__class__
    if hasattr(test, "_dt_test"):
        return os.path.abspath(test._dt_test.filename or test.id()), test.id()
    if kind.__module__ == "unittest.loader":  # stands for a module that did not load
        return file_of(test._testMethodName), ""
    if kind.__module__ == "unittest.suite":  # "setUpClass (module.Class)" or "setUpModule (module)"
        owner = test.id().partition("(")[2].rstrip(")")
        return file_of(owner if owner in sys.modules else owner.rpartition(".")[0]), ""
    return file_of(kind.__module__), kind.__name__ + "::" + getattr(test, "_testMethodName", test.id())


def narrow(suite: Any, report: Any) -> bool:
    """Drops the tests that were not ordered. False if that leaves nothing."""
    if not hasattr(suite, "_tests"):
        file, name = identify(suite)
        return not name or report.wants(file, name)
    suite._tests = [test for test in suite._tests if narrow(test, report)]
    return bool(suite._tests)


def described(error: Any) -> str:
    return "".join(traceback.format_exception(*error)) if error else ""


def listen(result: Any, report: Any) -> Any:
    def wrap(method: str, status: str) -> None:
        original = getattr(result, method)

        def add(test: Any, *rest: Any) -> Any:
            report.add(*identify(test), status, "", described(rest[0]) if status == "failed" and rest else "")
            return original(test, *rest)

        setattr(result, method, add)

    add_subtest = result.addSubTest

    def subtest(test: Any, part: Any, error: Any) -> Any:
        report.add(*identify(test), "failed" if error else "passed", part.id(), described(error))
        return add_subtest(test, part, error)

    for method, status in _STATUSES.items():
        # In a replay, the old `expectedFailure` is all that objects to the fix.
        wrap(method, "passed" if report.lenient and method == "addUnexpectedSuccess" else status)
    result.addSubTest = subtest
    return result


def attach(runner_module: Any, report_class: Any) -> None:
    original = runner_module.TextTestRunner.run

    def run(self: Any, test: Any) -> Any:
        if "CREW_GATE" not in os.environ:
            return original(self, test)
        report, make_result = report_class("unittest"), self._makeResult
        report.start()
        report.hide()
        if report.only:
            narrow(test, report)
        self.failfast = False
        self._makeResult = lambda: listen(make_result(), report)
        result = original(self, test)
        report.finish()
        if report.lenient:
            result.failures, result.errors, result.unexpectedSuccesses = [], [], []
            result.testsRun = result.testsRun or 1
        return result

    runner_module.TextTestRunner.run = run
