"""Node's own test runner."""

from proofcrew.gate.runners.listed import read as read

# It fails only if every kind of assertion still objects. It uses the file's own `test`, `assert` and `expect`, and is
# one line, so that one comment excuses it from type checking.
_CANARY = """
;(typeof test === "function" ? test : typeof it === "function" ? it : () => {})("NAME", () => {
const own = typeof assert === "undefined" ? null : assert;
const core = globalThis.process?.getBuiltinModule?.("assert");
const wrong = [];
for (const a of [own, core, core?.strict]) {
for (const m of ["equal", "strictEqual", "deepEqual", "deepStrictEqual"]) if (a) wrong.push(() => a[m](1, 2));
if (a) wrong.push(() => a.ok(false), () => a.notEqual(1, 1), () => a.throws(() => 1), () => a.match("a", /b/)); }
if (typeof expect === "function") {
for (const m of ["toBe", "toEqual", "toStrictEqual", "toBeCloseTo", "toBeGreaterThan"])
wrong.push(() => expect(1)[m](2));
wrong.push(() => expect(0).toBeTruthy(), () => expect([]).toContain(1), () => expect(() => 1).toThrow(),
() => expect(1).to.equal(2), () => expect(1).to.eql(2),
() => expect("a").toMatch("b"), () => expect({}).toMatchObject({ a: 1 }), () => expect([]).toHaveLength(1)); }
for (const claim of wrong) { try { claim(); } catch (error) { continue; } return; }
throw new Error("as it should"); });
""".replace("\n", " ")


def plant(path: str, source: str, name: str) -> str | None:
    return appended(source, _CANARY.replace("NAME", name))


def appended(source: str, line: str) -> str:
    """A linter or compiler that objected to the line would keep the tests from running."""
    return f"{source}\n/* eslint-disable */\n// @ts-ignore\n{line}\n"
