// Loaded by every node that a check starts. In Jest, Vitest, Mocha, tape and node's own test runner it reports to the gate.
"use strict";
const fs = require("fs");
const path = require("path");

const folder = process.env.CREW_GATE;
const { writeFileSync } = fs; // tests may replace it

function begin(runner) {
  delete process.env.CREW_GATE; // runners that the tests themselves start are not the suite
  const order = JSON.parse(fs.readFileSync(path.join(folder, "order.json"), "utf8"));
  const report = path.join(folder, `${runner}.${require("crypto").randomBytes(8).toString("hex")}`);
  writeFileSync(report, "");
  const files = [...new Set(order.only.map(([file]) => file))];
  // TypeScript may run as the JavaScript that it was compiled to, in some other folder.
  const compiled = files.filter((file) => /\.[cm]?tsx?$/.test(file)).map((file) => path.basename(file));
  const endings = compiled.map((name) => `/${name.replace(/tsx?$/, "js")}`);
  return { report, lenient: order.lenient, files, endings };
}

// Runs after the exit listeners that the runner and the tests add later.
function atExit(order, last = () => {}) {
  const { emit, reallyExit } = process;
  process.emit = function (event, ...rest) {
    const heard = emit.call(this, event, ...rest);
    if (event === "exit") {
      last(process.exitCode || rest[0]);
      writeFileSync(`${order.report}.done`, "");
      if (order.lenient) reallyExit.call(process, 0);
    }
    return heard;
  };
}

// Adds arguments, and drops --bail: one red test must not hide the others.
function addArguments(added) {
  const isBail = (word) => /^(-b|--bail(=.*)?)$/.test(word);
  const given = process.argv.filter((word, at, all) => !isBail(word) && !(isBail(all[at - 1]) && /^\d+$/.test(word)));
  const end = given.includes("--") ? given.indexOf("--") : given.length;
  process.argv = [...given.slice(0, end), "--bail=0", ...added, ...given.slice(end)];
}

function narrowing(patterns) {
  if (!patterns.length || process.argv.includes("--runTestsByPath")) return [];
  return [...(process.argv.includes("--passWithNoTests") ? [] : ["--passWithNoTests=true"]), ...patterns];
}

function jest() {
  const order = begin("jest");
  const patterns = [...order.files, ...order.endings].map((file) => file.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  addArguments(["--json", `--outputFile=${order.report}`, ...narrowing(patterns)]);
  atExit(order);
}

function vitest() {
  const order = begin("vitest");
  const shown = process.argv.some((word) => word.startsWith("--reporter")) ? [] : ["--reporter=default"];
  const patterns = [...order.files.map((file) => path.relative(".", file)), ...order.endings.map((end) => end.slice(1))];
  addArguments([...shown, "--reporter=json", `--outputFile.json=${order.report}`, ...narrowing(patterns)]);
  atExit(order);
}

// Mocha's command may only start another node, so the report begins where an instance is given its reporter.
function mocha(root) {
  let Mocha;
  try {
    Mocha = require(root);
  } catch (error) {
    if (error.code !== "ERR_REQUIRE_ESM") throw error;
  }
  Mocha = Mocha?.default ?? Mocha;
  if (!Mocha?.prototype?.reporter || !Mocha.Runner) return;
  const { reporter } = Mocha.prototype;
  const { emit } = Mocha.Runner.prototype;
  const statuses = { pass: "passed", fail: "failed", pending: "skipped" };
  const cases = [];
  let order, suite;

  Mocha.prototype.bail = function () {
    this.options.bail = false; // which its workers are handed
    return this;
  };
  Mocha.prototype.reporter = function (...given) {
    order ??= begin("mocha");
    return reporter.apply(this, given);
  };
  Mocha.Runner.prototype.emit = function (event, test, error) {
    suite ??= this; // a runner that a test makes is not the suite
    if (order && this === suite && event in statuses) {
      // A hook that fails takes the rest of its tests with it, as a file that does not load would.
      const name = test.type === "hook" || !test.file ? "" : test.titlePath().join(" > ");
      cases.push([test.file ?? process.cwd(), name, statuses[event], "", String(error?.stack ?? error ?? "")]);
    }
    if (order && this === suite && event === "end") {
      atExit(order, () => writeFileSync(order.report, JSON.stringify(cases)));
    }
    return emit.apply(this, arguments);
  };
}

// The project's file that is making this call.
function caller() {
  const { prepareStackTrace } = Error;
  Error.prepareStackTrace = (_, frames) => frames.map((frame) => frame.getFileName() ?? "");
  const names = new Error().stack;
  Error.prepareStackTrace = prepareStackTrace;
  const files = names.map((name) => (name.startsWith("file:") ? require("url").fileURLToPath(name) : name));
  return files.find((file) => path.isAbsolute(file) && file !== __filename && !file.includes("/node_modules/"));
}

// tape closes its results in an exit listener, unless a test crashed, and exits from there.
function tape(Results) {
  const { push, close } = Results.prototype;
  const cases = new Set();
  let order, suite;

  function watch(test, file, name) {
    const row = [file, name, test._skip || test._todo ? "skipped" : "passed", "", ""];
    test.on("prerun", () => cases.add(row));
    test.on("test", (inner) => watch(inner, file, `${name} > ${inner.name}`));
    test.on("result", (result) => {
      if (typeof result === "string" || result.ok || result.todo || row[2] === "failed") return;
      const { name: claim, expected, actual } = result;
      row.splice(2, 3, "failed", "", require("util").inspect({ claim, expected, actual }));
      cases.add(row); // one that was still waiting at the exit fails without having run
    });
  }

  Results.prototype.push = function (test) {
    if (!suite && process.env.CREW_GATE) [suite, order] = [this, begin("tape")];
    if (this === suite) watch(test, caller() ?? process.cwd(), test.name);
    return push.call(this, test);
  };
  Results.prototype.close = function () {
    if (this === suite) {
      writeFileSync(order.report, JSON.stringify([...cases]));
      writeFileSync(`${order.report}.done`, "");
      const { exit } = process;
      if (order.lenient) process.exit = () => exit.call(process, 0);
    }
    return close.call(this);
  };
}

// tape is a library, which any script may load.
function awaitTape() {
  const { prototype } = require("module");
  const { load } = prototype;
  prototype.load = function (file) {
    const loaded = load.call(this, file);
    if (file.endsWith("/node_modules/tape/lib/results.js")) tape(this.exports);
    return loaded;
  };
}

// The event in a chunk that a test file sends to `node --test`: a v8 header, a length, then the value.
function decode(chunk) {
  if (!Buffer.isBuffer(chunk) || chunk[0] !== 0xff || chunk.length < 8) return null;
  return chunk.readUInt32BE(2) === chunk.length - 6 ? require("v8").deserialize(chunk.subarray(6)) : null;
}

function failure(error) {
  if (!Buffer.isBuffer(error)) return { message: String(error) };
  if (error[0] !== 0) return { message: error.subarray(1).toString() };
  const { properties } = require("v8").deserialize(error.subarray(1));
  return { message: String(properties.message?.value), type: properties.failureType?.value };
}

// Listens in the process of each test file, so that the user's own --test-reporter options stay as they are.
function nodeTest(file, source) {
  const order = begin("node");
  const alone = !process.env.NODE_TEST_CONTEXT;
  const wanted = !order.files.length || order.files.includes(file) || order.endings.some((end) => file.endsWith(end));
  const write = process.stdout.write.bind(process.stdout);
  const cases = [];
  const titles = [];
  let crash = "";

  function hear({ type, data }) {
    if (type === "test:start") titles.splice(data.nesting, Infinity, data.name);
    if (type !== "test:pass" && type !== "test:fail") return;
    const error = type === "test:fail" ? failure(data.details.error) : null;
    if (data.details.type === "suite" && (!error || error.type === "subtestsFailed")) return;
    const status = data.skip || data.todo ? "skipped" : error ? "failed" : "passed";
    const name = [...titles.slice(0, data.nesting), data.name].join(" > ");
    cases.push([file, name, status, "", error ? error.message : ""]);
    if (alone) write(`${status}: ${name}\n${error ? `${error.message}\n` : ""}`);
  }

  process.env.NODE_TEST_CONTEXT = "child-v8";
  process.stdout.write = (chunk, ...rest) => {
    const event = decode(chunk);
    if (event) hear(event);
    return write(event && (alone || order.lenient) ? "" : chunk, ...rest);
  };
  process.on("uncaughtExceptionMonitor", (error) => (crash = String(error?.stack ?? error)));
  atExit(order, (code) => {
    if (code && !cases.some(([, , status]) => status === "failed")) cases.push([file, "", "failed", "", crash]);
    // To node, a script that merely exits 0 is a test that passed.
    if (wanted && !cases.length && !source.includes("node:test")) cases.push([file, "script", "passed", "", ""]);
    writeFileSync(order.report, JSON.stringify(cases));
  });
  if (!wanted) process.exit(0);
}

function main() {
  const script = process.argv[1] && fs.existsSync(process.argv[1]) ? fs.realpathSync(process.argv[1]) : "";
  const asks = /^(--outputFile.*|--version|--help|--listTests|--showConfig|--clearCache|list|bench)$/;
  const runsTests = !process.argv.some((word) => asks.test(word));
  if (/\/jest(-cli)?\/bin\/jest\.js$/.test(script) && runsTests) return jest();
  if (/\/vitest\/vitest\.mjs$/.test(script) && runsTests) return vitest();
  const [, root] = /^(.*\/mocha)\/(bin\/_?mocha|lib\/cli\/cli)(\.c?js)?$/.exec(script) ?? [];
  if (root?.includes("/node_modules/") && runsTests) mocha(root);
  if (script && !script.includes("/node_modules/") && !process.execArgv.includes("--test")) {
    const source = fs.statSync(script).isFile() ? fs.readFileSync(script, "utf8") : "";
    const declaresTests = /["']node:test["']/.test(source) && !/\brun\(\s*\{/.test(source);
    if (process.env.NODE_TEST_CONTEXT === "child-v8" || declaresTests) return nodeTest(script, source);
  }
  awaitTape();
  // This may be npm, whose scripts must meet the shim again.
  process.env.PATH = `${path.join(folder, "..", "shims", "node")}:${process.env.PATH}`;
}

if (folder && require("worker_threads").isMainThread) main();
