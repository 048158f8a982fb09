// Runs shares.js in two workers, one after the other, and then in two children: one that calls
// process.exit, and one that is killed.
const { fork } = require("child_process");
const { once } = require("events");
const { Worker, isMainThread, workerData } = require("worker_threads");
const { spend } = require("./shares.js");

const roles = {
  firstWorker: () => void spend(200),
  secondWorker: () => void spend(200),
  leavingChild() {
    spend(200);
    process.exit(0);
  },
  killedChild() {
    spend(200);
    process.kill(process.pid, "SIGKILL");
  },
};

async function lead() {
  for (const role of ["firstWorker", "secondWorker"])
    await once(new Worker(__filename, { workerData: role }), "exit");
  for (const role of ["leavingChild", "killedChild"]) await once(fork(__filename, [role]), "exit");
}

const role = isMainThread ? process.argv[2] : workerData;
(role ? roles[role] : lead)();
