// Compiles a new function in each round, and has the old ones collected, so that V8 gives their
// addresses to later ones. Round N runs callerN, which calls only calleeN.
// node --expose-gc recompile.js ROUNDS
const vm = require("vm");
for (let round = 0; round < Number(process.argv[2]); round++) {
  const source = `
    function callee${round}(x) { return (x * ${round + 3} + 1) % 1013; }
    function caller${round}() {
      let sum = 0;
      for (let i = 0; i < 300000; i++) sum = callee${round}(sum);
      return sum;
    }
    return caller${round}();`;
  vm.compileFunction(source, [], { filename: `round${round}.js` })();
  if (round % 4 === 3) gc();
}
