// Runs each kind of code for a tenth of a second, from an ES module.
import { createRequire } from "module";

const ROUND = 100;
function repeat(action) {
  for (const end = Date.now() + ROUND; Date.now() < end; ) action();
}
function größe𝒳() {
  let sum = 0;
  for (let i = 0; i < 1e5; i++) sum = (sum + i) % 1013; // in größe
  return sum;
}
const routes = {
  "GET /users"() {
    let sum = 0;
    for (let i = 0; i < 1e5; i++) sum = (sum + i) % 1013;
    return sum;
  },
};
// prettier-ignore
const twins = [function () { for (let i = 0, s = 0; i < 1e5; i++) globalThis.s = s = (s + i) % 7; }, function () { for (let i = 0, s = 0; i < 1e5; i++) globalThis.s = s = (s + i) % 9; }];
const evaluated = (0, eval)(
  "(function evaluated() { let s = 0; for (let i = 0; i < 1e5; i++) s = (s + i) % 1013; return s; })",
);
const text = "ab".repeat(5000);
function matches() {
  return /(a|b)*c/y.test(text); // runs the expression
}
const record = JSON.stringify(Array.from({ length: 1000 }, (_, i) => ({ i })));
function parses() {
  return JSON.parse(record);
}
function litters() {
  globalThis.kept = Array.from({ length: 1e5 }, (_, i) => ({ i }));
}
// (func $count_down (param i32) (loop (br_if 0 (local.tee 0 (i32.sub (local.get 0) 1)))))
const name = [10, ...Buffer.from("count_down")];
const body = [0, 3, 64, 32, 0, 65, 1, 107, 34, 0, 13, 0, 11, 11];
const section = (id, ...bytes) => [id, bytes.length, ...bytes];
const binary = Uint8Array.from([
  ...[0, 97, 115, 109, 1, 0, 0, 0],
  ...section(1, 1, 96, 1, 127, 0),
  ...section(3, 1, 0),
  ...section(7, 1, ...name, 0, 0),
  ...section(10, 1, body.length, ...body),
  ...section(0, 4, ...Buffer.from("name"), ...section(1, 1, 0, ...name)),
]);
const { count_down } = new WebAssembly.Instance(new WebAssembly.Module(binary)).exports;
function assembles() {
  count_down(1e6);
}
const { spin } = createRequire(import.meta.url)("spinner");
function delegates() {
  return spin(); // calls the package
}

for (const action of [größe𝒳, routes["GET /users"], ...twins, evaluated]) repeat(action);
for (const action of [matches, parses, litters, assembles, delegates]) repeat(action);
