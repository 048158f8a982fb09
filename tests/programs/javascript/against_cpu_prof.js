// Compares one run's `node --cpu-prof` file with its folded stacks, counted in samples. Prints as
// JSON, for each of the ten functions that --cpu-prof ranks first, how many samples of each
// profiler have it on their stack; and how many there are. Only those under the TypeScript
// compiler's executeCommandLine count.
// node against_cpu_prof.js CPUPROFILE FOLDED
const fs = require("fs");

// Each stack is a list of names, outermost first, and a count.
const isCounted = ([names]) => names.includes("executeCommandLine");

function theirStacks(file) {
  const { nodes, samples } = JSON.parse(fs.readFileSync(file));
  const stacks = new Map([[nodes[0].id, []]]);
  const byId = new Map(nodes.map((node) => [node.id, node]));
  for (const [id, names] of stacks) {
    for (const child of byId.get(id).children ?? []) {
      const { functionName, url } = byId.get(child).callFrame;
      stacks.set(child, url && functionName ? [...names, functionName] : names);
    }
  }
  return samples.map((id) => [stacks.get(id), 1]).filter(isCounted);
}

// --cpu-prof gives the collector no stack, and stops before it writes its file.
function ourStacks(file) {
  return fs
    .readFileSync(file, "utf8")
    .split("\n")
    .filter((line) => line && !/<Garbage-collection>|;exit[; ]/.test(line))
    .map((line) => line.match(/(.*) (\d+)$/))
    .map(([, stack, count]) => [stack.split(";").map((name) => name.split(" (")[0]), +count])
    .filter(isCounted);
}

const sum = (stacks) => stacks.reduce((total, [, count]) => total + count, 0);
const holding = (stacks, name) => sum(stacks.filter(([names]) => names.includes(name)));

const theirs = theirStacks(process.argv[2]);
const ours = ourStacks(process.argv[3]);
const leaves = new Map();
for (const [names] of theirs) leaves.set(names.at(-1), (leaves.get(names.at(-1)) ?? 0) + 1);
const functions = [...leaves]
  .sort((a, b) => b[1] - a[1])
  .slice(0, 10)
  .map(([name]) => ({ name, theirs: holding(theirs, name), ours: holding(ours, name) }));
console.log(JSON.stringify({ theirs: sum(theirs), ours: sum(ours), functions }));
