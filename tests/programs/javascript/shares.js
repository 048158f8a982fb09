// Spends three times as long in `heavy` as in `light`, in one loop that both call.
// node shares.js MILLISECONDS
function mix(x) {
  return (x * x + 7) % 1013; // in mix
}
function work(n) {
  let sum = 0;
  for (let i = 0; i < n; i++) sum = (sum + mix(i & 1023)) & 0xffff; // in work
  return sum;
}
function heavy(n) {
  return work(n) + work(n) + work(n); // in heavy
}
function light(n) {
  return work(n) + 1; // in light
}
function spend(milliseconds) {
  const end = Date.now() + milliseconds;
  let sum = 0;
  while (Date.now() < end) {
    sum ^= heavy(20000); // calls heavy
    sum ^= light(20000); // calls light
  }
  return sum;
}
if (require.main === module) spend(Number(process.argv[2]));
module.exports = { spend };
