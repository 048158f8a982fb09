// Prints what a program could notice of a profiler, and uses the code cache in the file `cache`,
// which it makes if there is none.
const fs = require("fs");
const v8 = require("v8");
const vm = require("vm");

const source = "(function twice(x) { return 2 * x; })(21)";
if (!fs.existsSync("cache")) fs.writeFileSync("cache", new vm.Script(source).createCachedData());
const script = new vm.Script(source, { cachedData: fs.readFileSync("cache") });
delete process.env._;
console.log({
  arguments: [process.execArgv, process.argv],
  environment: process.env,
  flags: v8.cachedDataVersionTag(),
  isCacheRejected: script.cachedDataRejected,
  result: script.runInThisContext(),
  stack: new Error().stack,
});
