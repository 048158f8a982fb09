// Short calls in one known order, so that many samples find a frame half made or half gone.
function d(object, x) {
  return object.value + String(x & 7).length;
}
function c(object, x) {
  return d(object, x) + d({ value: x }, 1);
}
function b(x) {
  return c({ value: x }, x) + 1;
}
function a(n) {
  let sum = 0;
  for (let i = 0; i < n; i++) sum = b(sum) & 255;
  return sum;
}
function main() {
  for (const end = Date.now() + 300; Date.now() < end; ) a(10000);
}
main();
