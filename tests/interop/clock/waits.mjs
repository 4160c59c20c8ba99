// Waits for an hour in each way that Node.js offers, and prints how long each took by its own clock.
import { execFile, spawnSync } from "node:child_process";
import { once } from "node:events";
import { setTimeout } from "node:timers/promises";
import { Worker } from "node:worker_threads";

const HOUR_MS = 3_600_000;

const waits = {
  timer: () => setTimeout(HOUR_MS),
  atomics: () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, HOUR_MS),
  worker: () => once(new Worker(`setTimeout(() => {}, ${HOUR_MS})`, { eval: true }), "exit"),
  child: () => new Promise((resolve) => execFile("sleep", ["7200"], { timeout: HOUR_MS }, resolve)),
  "empty environment": () => spawnSync("/bin/sleep", ["3600"], { env: {} }),
};

for (const [name, wait] of Object.entries(waits)) {
  const [start, wallStart] = [performance.now(), Date.now()];
  await wait();
  console.log(`${name}: ${(performance.now() - start) / 1000} ${(Date.now() - wallStart) / 1000}`);
}
