// Blocks in four ways, each in a function of its own, after enough calls to have them compiled.
// Prints for how long each was blocked: its elapsed time, less its CPU time and its wait for a CPU.
// Standard input must be a pipe that gets a byte once the file "ready" exists.
const fs = require('fs');
const { execFileSync } = require('child_process');

const cell = new Int32Array(new SharedArrayBuffer(4));
const byte = Buffer.alloc(1);
const file = fs.openSync('data', 'w+');

function blockedSoFar() {
    const [running, queued] = fs.readFileSync('/proc/thread-self/schedstat', 'latin1').split(' ');
    return (Number(process.hrtime.bigint()) - running - queued) / 1e9;
}

function onAtomics(milliseconds) {
    return Atomics.wait(cell, 0, 0, milliseconds) + '.';
}

function onPipe(descriptor) {
    return fs.readSync(descriptor, byte, 0, 1, null) + 1;
}

function onSync() {
    fs.writeSync(file, byte, 0, 1, 0);
    fs.fsyncSync(file);
}

function onChild() {
    return execFileSync('sleep', ['1']).length;
}

function measure(name, action) {
    const before = blockedSoFar();
    action();
    console.log(name, blockedSoFar() - before);
}

for (let i = 0; i < 20000; i++) {
    onAtomics(0);
    onPipe(file);
}
fs.stat('.', () => {  // which has started libuv's pool
    measure('onAtomics', () => onAtomics(1000));
    fs.writeFileSync('ready', '');
    measure('onPipe', () => onPipe(0));
    measure('onSync', () => { for (const end = Date.now() + 600; Date.now() < end;) onSync(); });
    measure('onChild', onChild);
    setTimeout(() => {}, 300);
});
