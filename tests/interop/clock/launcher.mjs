// The same program as launcher.py.
import { setTimeout } from "node:timers/promises";

async function sendRequest(path, body) {
  const reply = await fetch(`${process.env.MRSIM_RM_URL}/ws/v1/cluster/apps${path}?user.name=alice`, {
    method: body ? "POST" : "GET",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(5000),
  });
  return JSON.parse((await reply.text()) || "null");
}

const [interval, maxPollCount] = process.argv.slice(2).map(Number);
const start = Date.now();
const application = (await sendRequest("/new-application", {}))["application-id"];
await sendRequest("", {
  "application-id": application,
  resource: { memory: 1024, vCores: 1 },
  "am-container-spec": { commands: { command: "true" } },
});
let [pollCount, status] = [0, "UNDEFINED"];
while (status === "UNDEFINED" && pollCount < maxPollCount) {
  if (interval) await setTimeout(interval * 1000);
  status = (await sendRequest(`/${application}`)).app.finalStatus;
  pollCount += 1;
}
console.log(pollCount, status, Math.floor((Date.now() - start) / 1000));
