// Loaded by every node that a check starts. In Jest, Vitest and node's own test runner it reports to the gate.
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
  return { report, lenient: order.lenient, files: [...new Set(order.only.map(([file]) => file))] };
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
  const patterns = order.files.map((file) => file.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  addArguments(["--json", `--outputFile=${order.report}`, ...narrowing(patterns)]);
  atExit(order);
}

function vitest() {
  const order = begin("vitest");
  const shown = process.argv.some((word) => word.startsWith("--reporter")) ? [] : ["--reporter=default"];
  const patterns = order.files.map((file) => path.relative(".", file));
  addArguments([...shown, "--reporter=json", `--outputFile.json=${order.report}`, ...narrowing(patterns)]);
  atExit(order);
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
  const wanted = !order.files.length || order.files.includes(file);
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
  if (script && !script.includes("/node_modules/") && !process.execArgv.includes("--test")) {
    const source = fs.statSync(script).isFile() ? fs.readFileSync(script, "utf8") : "";
    const declaresTests = /["']node:test["']/.test(source) && !/\brun\(\s*\{/.test(source);
    if (process.env.NODE_TEST_CONTEXT === "child-v8" || declaresTests) return nodeTest(script, source);
  }
  // This may be npm, whose scripts must meet the shim again.
  process.env.PATH = `${path.join(folder, "..", "shims", "node")}:${process.env.PATH}`;
}

if (folder && require("worker_threads").isMainThread) main();
