// The peak memory of each thing that is done with a session of 200 images of 2 MB, each in a process of its own.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { Agent } from "@downcity/agent";
import { image_result } from "@downcity/plugin-api";
import { LocalStorage, Workspace } from "@downcity/workspace";
import { figure, in_scratch, print_header, print_row, timed } from "../lib/report.mjs";
import { instant_model } from "../lib/script.mjs";

const IMAGES = 200;
/** A PNG of 1,280 × 800 px. An image within the provider's limits is never decoded, so noise can follow. */
const HEADER = Buffer.from("89504e470d0a1a0a0000000d494844520000050000000320", "hex");

async function prompt(session, steps) {
  session.set({ model: instant_model({ steps, deltas: 1 }) });
  assert.ok((await (await session.prompt({ query: "Go", limits: { steps } })).finished).success);
}

const WORK = {
  async "Taking them, in one turn"(sessions, workspace) {
    await prompt(await sessions.create({ workspace, id: "s" }), IMAGES + 1);
  },
  async "Reopening it, and one more turn"(sessions, workspace) {
    await prompt(await sessions.get("s", { workspace }), 1);
  },
  async "Forking it"(sessions, workspace) {
    await (await sessions.get("s", { workspace })).fork();
  },
  async "Exporting it"(sessions, workspace) {
    let bytes = 0;
    for await (const line of sessions.export_stream("s", { workspace })) bytes += Buffer.byteLength(line);
    assert.ok(bytes > IMAGES * 2_666_000);
  },
  async "Exporting it into other storage"(sessions, workspace, other) {
    await sessions.import(sessions.export_stream("s", { workspace }), { workspace: other });
  },
};

async function measure(name, folder) {
  const data = () => Buffer.concat([HEADER, randomBytes(2_000_000)]).toString("base64");
  const look = { description: "Looks.", execute: () => image_result({ data: data(), media_type: "image/png" }) };
  await using agent = new Agent({ id: "bench", tools: { look }, context_window: 1_000_000, clear_history: false });
  const [here, other] = ["storage", "other"].map(
    (id) => new Workspace({ id, path: join(folder, "project"), storage: new LocalStorage({ root: join(folder, id) }) }),
  );
  const ms = await timed(() => WORK[name](agent.sessions, here, other));
  console.log(JSON.stringify({ ms, mib: process.resourceUsage().maxRSS / 1024 }));
}

if (process.argv.length > 2) await measure(...process.argv.slice(2));
else {
  print_header();
  await in_scratch((folder) => {
    for (const name of Object.keys(WORK)) {
      const { ms, mib } = JSON.parse(execFileSync(process.execPath, [import.meta.filename, name, folder]));
      print_row(name, `${figure(mib)} MiB, ${figure(ms / 1000)} s`, "", undefined, "< 300 MiB", mib < 300);
    }
  });
}
