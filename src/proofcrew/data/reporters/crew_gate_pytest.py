"""A pytest plugin that reports each test to the gate. PYTEST_DONT_REWRITE"""

from __future__ import annotations

import os
from collections.abc import Generator
from typing import Any

from pluggy import HookimplMarker

hook = HookimplMarker("pytest")
_known: dict[str, Any] = {}


def attach(config_module: Any, report_class: Any) -> None:
    # Not by PYTEST_PLUGINS, which would break any Python that inherits the variable and cannot import this file.
    _known["Report"] = report_class
    config_module.default_plugins += (__name__,)


@hook(tryfirst=True)
def pytest_load_initial_conftests(early_config: Any, args: list[str]) -> None:
    """Before any conftest, since one may end the process."""
    if "CREW_GATE" in os.environ and not {"-h", "--help", "-V", "--version", "--co", "--collect-only"} & set(args):
        early_config.pluginmanager.register(Reporter(early_config, _known["Report"]("pytest")))


class Reporter:
    def __init__(self, config: Any, report: Any) -> None:
        self.config, self.report = config, report
        self.root = str(getattr(config, "rootpath", None) or config.rootdir)
        self.leads = "PYTEST_XDIST_WORKER" not in os.environ  # a worker's results reach us through its controller
        self.results: dict[str, tuple[str, str]] = {}
        self.files: dict[str, str] = {}
        self.ordered_files: set[str] = {file for file, _ in report.only}
        if self.leads:
            report.start()

    def split(self, nodeid: str) -> tuple[str, str, str]:
        path, _, test = nodeid.partition("::")
        if path not in self.files:
            self.files[path] = os.path.normpath(os.path.join(self.root, path))
        name, _, variant = test.partition("[")
        return self.files[path], name, variant

    def pytest_configure(self, config: Any) -> None:
        # One red test must not hide the others.
        config.option.maxfail = 0
        config.option.continue_on_collection_errors = True

    @hook(hookwrapper=True)
    def pytest_collection(self) -> Generator[None, Any, None]:
        self.report.hide()  # no sooner, for xdist's workers must inherit the order
        yield

    def pytest_collectstart(self, collector: Any) -> None:
        """Importing the files that were not ordered can cost more than running those that were."""
        if self.ordered_files and collector.nodeid.endswith(".py") and "::" not in " ".join(self.config.args):
            file = self.split(collector.nodeid)[0]
            if file not in self.ordered_files and not file.endswith("__init__.py"):
                collector.collect = list

    @hook(trylast=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        if self.report.only:
            items[:] = [item for item in items if self.report.wants(*self.split(item.nodeid)[:2])]

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            self.results[report.nodeid.partition("::")[0]] = (report.outcome, str(report.longrepr))

    def pytest_runtest_logreport(self, report: Any) -> None:
        status, earlier = report.outcome, self.results.get(report.nodeid, ("", ""))[0]
        if self.report.lenient and status == "failed" and str(report.longrepr).startswith("[XPASS(strict)]"):
            status = "passed"  # in a replay, the old marker is all that objects to the fix
        if status == "failed" and earlier != "failed":
            self.results[report.nodeid] = (status, str(report.longrepr))
        elif earlier != "failed" and (status == "skipped" or (status == "passed" and report.when == "call")):
            self.results[report.nodeid] = ("skipped" if hasattr(report, "wasxfail") else status, "")

    @hook(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: Any) -> Generator[None, Any, None]:
        raised = call.excinfo
        made = yield
        if raised is not None and raised.errisinstance(AssertionError) and made.get_result().passed:
            report = made.get_result()
            report.outcome, report.longrepr = "failed", "a hook reported this as passed: " + raised.exconly()

    @hook(hookwrapper=True, tryfirst=True)
    def pytest_sessionfinish(self, session: Any) -> Generator[None, Any, None]:
        yield
        if self.leads and self.report.lenient:
            session.exitstatus = 0

    def pytest_unconfigure(self) -> None:
        if self.leads:
            for nodeid, (status, detail) in self.results.items():
                file, name, variant = self.split(nodeid)
                self.report.add(file, name, status, variant, detail)
            self.report.finish()
