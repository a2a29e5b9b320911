"""tape, through the events of its tests."""

from proofcrew.gate.runners import node
from proofcrew.gate.runners.listed import read as read

# One test for each kind of assertion, as they report and do not throw. It is ES5, for the linters of such projects.
_CANARY = """
;[["equal", 1, 2], ["strictEqual", 1, 2], ["is", 1, 2], ["deepEqual", 1, 2], ["same", 1, 2], ["notEqual", 1, 1],
["ok", false], ["notOk", true], ["error", "no"], ["throws", function () {}], ["fail"]].forEach(function (wrong) {
(typeof test === "function" ? test : typeof tape === "function" ? tape : function () {})("NAME", function (t) {
t[wrong[0]].apply(t, wrong.slice(1)); t.end(); }); });
""".replace("\n", " ")


def plant(path: str, source: str, name: str) -> str | None:
    return node.appended(source, _CANARY.replace("NAME", name))
