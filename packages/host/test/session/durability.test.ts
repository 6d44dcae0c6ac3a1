// @module-tag slow
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { LocalStorage } from "@downcity/workspace";
import * as fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { temp_folder } from "../../../../test/support/index.ts";
import { asker } from "../support/crash-parts.ts";
import { action, calls, expect_valid, project, results_in, run, user_texts } from "../support/index.ts";

const KILLS = Number(process.env.DOWNCITY_KILLS ?? 20);

function victim({ path, root }, id, { mode = "", shell = "" } = {}) {
  const script = `${import.meta.dirname}/../support/crash-victim.ts`;
  const args = ["-c", `${shell} exec "$0" "$@"`, process.execPath, script, path, root, id, mode];
  const child = spawn("sh", args, { stdio: ["ignore", "pipe", "inherit"] });
  onTestFinished(() => void child.kill("SIGKILL"));
  let output = "";
  child.stdout.on("data", (data) => (output += data));
  const closed = once(child, "close");
  const said = (word) => [...output.matchAll(new RegExp(`^${word} (.*)\n`, "gm"))].map((match) => match[1]);
  const says = (word) => vi.waitUntil(() => said(word).length > 0, { timeout: 30_000, interval: 2 });
  return { said, says, closed, kill: () => child.kill("SIGKILL") && closed };
}

function survivor(place, options = {}) {
  const ran = [];
  const tool = (extras) => action(({ n }) => ran.push(n), extras);
  const tools = { change: tool(), look: tool({ read_only: true }), pay: tool({ approval: true }) };
  return {
    ran,
    ...place.open({
      tools,
      plugins: [asker],
      context_window: 1e9,
      on_approval: () => true,
      on_question: () => "late",
      replies: () => "Back.",
      ...options,
    }),
  };
}

async function expect_nothing_lost(place, id, { said }, resume) {
  const { agent, get, model, ran } = survivor(place);
  const session = await get(id);
  if (resume) await (await session.resume())?.finished;
  expect(await run(session, "Still there?")).toMatchObject({ success: true, text: "Back." });
  const request = model.requests.at(-1);
  expect_valid(request);
  const prompts = user_texts(request);
  expect(new Set(prompts).size).toBe(prompts.length);
  expect(prompts).toEqual(expect.arrayContaining(said("accepted")));
  const messages = await session.messages();
  const succeeded = messages.filter((message) => message.role === "tool" && !message.error);
  expect(succeeded.map((message) => message.call_id)).toEqual(expect.arrayContaining(said("result")));
  const answered = messages.filter((message) => message.content?.[0]?.text === "Done.");
  expect(answered.map((message) => message.turn_id)).toEqual(expect.arrayContaining(said("finished")));
  expect(ran.filter((n) => said("ran").includes(n))).toEqual([]);
  const not_run = messages.filter((message) => message.error === "CALL_NOT_RUN").map((message) => message.call_id);
  const inputs = messages.flatMap((message) => message.content ?? []).filter((part) => not_run.includes(part.call_id));
  expect(inputs.filter((part) => said("ran").includes(part.input.n))).toEqual([]);
  await session.resume();
  for (const [asked_in, question, value] of said("answered").map((line) => line.split(" ")))
    expect((await (await get(asked_in)).command({ name: "kept", args: question })).text, question).toBe(`["${value}"]`);
  await agent.dispose();
}

test(`a process killed at ${KILLS} random moments loses nothing acknowledged, no answer either, and no tool runs twice`, {
  timeout: KILLS * 10_000,
}, async () => {
  const place = project();
  const delays = await fc.sample(fc.nat(150), { seed: 4, numRuns: KILLS, unbiased: true });
  for (const [index, delay] of delays.entries()) {
    const child = victim(place, `s${index}`, { mode: "asking" });
    await child.says("accepted");
    await sleep(delay);
    await child.kill();
    await expect_nothing_lost(place, `s${index}`, child, index % 2 === 0);
  }
});

test("when the disk is full the turn fails, and with room again the session goes on", async () => {
  const place = project();
  for (const blocks of [9, 23, 40]) {
    const child = victim(place, `s${blocks}`, { shell: `trap "" XFSZ; ulimit -f ${blocks};` });
    await child.closed;
    expect(child.said("failed")).toEqual([expect.stringMatching(/^STORAGE_/)]);
    await expect_nothing_lost(place, `s${blocks}`, child, false);
  }
});

test("a log cut at any byte of its last records loses only the torn one, says so, and takes whole appends", async () => {
  const place = project();
  const first = survivor(place, { replies: ["One.", calls({ name: "pay", input: { n: "中😀" } }), "Two.\u2028"] });
  const original = await first.create("s");
  await run(original, "First");
  const file = `${place.scope}/sessions/s.jsonl`;
  const start = readFileSync(file).length;
  await run(original, "Second");
  await first.agent.dispose();
  const whole = readFileSync(file);

  const warnings = [];
  const on_log = (entry) => entry.level === "warn" && warnings.push(entry.data.torn_bytes);
  const { get, model, ran } = survivor(place, { on_log });
  for (let length = start; length <= whole.length; length++) {
    const id = `cut${length}`;
    const kept = whole.subarray(0, whole.lastIndexOf("\n", length - 1) + 1);
    writeFileSync(file.replace("s.jsonl", `${id}.jsonl`), whole.subarray(0, length));
    const session = await get(id);
    expect((await run(session, "Third")).success).toBe(true);
    await session.close();
    expect_valid(model.requests.at(-1));
    expect(user_texts(model.requests.at(-1))).toEqual([
      "First",
      ...(kept.includes("Second") ? ["Second"] : []),
      "Third",
    ]);
    expect(warnings.splice(0)).toEqual(length > kept.length ? [length - kept.length] : []);
    if (kept.includes("call_start")) expect(ran).toEqual([]);
    ran.length = 0;
    const after = readFileSync(file.replace("s.jsonl", `${id}.jsonl`));
    expect(after.subarray(0, kept.length).equals(kept)).toBe(true);
    for (const line of after.toString().trimEnd().split("\n")) JSON.parse(line);
  }
}, 180_000);

test("a second process can read but not write, and opens the session as soon as its owner is killed", async () => {
  const place = project();
  const child = victim(place, "s", { mode: "hang" });
  await vi.waitUntil(() => child.said("ran").length === 2, { timeout: 30_000 });
  const { agent, workspace, get, model, ran } = survivor(place);
  const session = await get("s");
  await expect(session.prompt({ query: "Mine" })).rejects.toMatchObject({ code: "SESSION_LOCKED" });
  await expect(agent.sessions.remove("s", { workspace })).rejects.toMatchObject({ code: "SESSION_LOCKED" });
  expect((await session.messages()).map((message) => message.role)).toEqual(["user", "assistant"]);
  const watched = await session.active_turn();

  await child.kill();
  expect((await run(session, "Mine")).success).toBe(true);
  expect(await watched.finished).toMatchObject({ error: { code: "TURN_INTERRUPTED" } });
  const outcomes = results_in(model.requests[0]).map((part) => /unknown|did not run/.exec(part.output.value)[0]);
  expect([outcomes, ran]).toEqual([["unknown", "unknown", "did not run", "did not run"], []]);
});

test("storage is synced before prompt() resolves, before a call that writes starts, and before finished resolves", async () => {
  const log = [];
  const real = new LocalStorage({ root: temp_folder() });
  const spy = (target, overrides) =>
    new Proxy(target, { get: (_, key) => overrides[key] ?? target[key]?.bind?.(target) ?? target[key] });
  const watch = (writer) =>
    spy(writer, {
      append: (lines) => writer.append(lines, log.push(JSON.parse(lines.at(-1)).type)),
      sync: () => writer.sync().then(() => void log.push("SYNC")),
    });
  const scope = (key) =>
    spy(real.scope(key), { lease: async (log_key) => watch(await real.scope(key).lease(log_key)) });
  const tools = { look: action(() => log.push("LOOK"), { read_only: true }), change: action(() => log.push("CHANGE")) };
  const { create } = project({}, { storage: spy(real, { scope }) }).open({
    tools,
    replies: [calls("look", "change"), "Done."],
  });
  const turn = await (await create()).prompt({ query: "Go" });
  expect(log.slice(0, 3)).toEqual(["session", "input", "SYNC"]);
  await turn.finished;
  expect(log.slice(4).join(" ")).toBe(
    "reply call_start LOOK result call_start SYNC CHANGE result reply turn_finish SYNC",
  );
});

test("the log of a turn is structured, and holds no secret", async () => {
  const key = "sk-test-0123456789";
  const place = project({}, { secrets: { KEY: key } });
  const given = [];
  const leak = action((input, { report, logger }) => {
    given.push(input.key);
    report({ stream: "stdout", text: `a ${key.slice(0, 7)}` });
    report({ stream: "stdout", text: `${key.slice(7)} s` });
    logger.info(`key ${key}`, { error: new Error(key) });
    return { [key]: [key] };
  });
  const tools = { leak, fail: action(() => Promise.reject(new Error(key)), { description: key }) };
  const { agent, create, call, model } = place.open({
    tools,
    replies: [
      { text: [key.slice(0, 5), key.slice(5), " is"], ...calls({ name: "leak", input: { key } }, "fail") },
      { error: new Error(key) },
    ],
  });
  const file = { type: "file", media_type: "text/plain", data: Buffer.from(`KEY=${key}`) };
  const result = await run(await create(), [{ type: "text", text: `Use ${key}` }, file]);
  const direct = [await call("leak"), await call("fail").catch((error) => error.message)];
  await agent.dispose();

  const stored = (folder) =>
    readdirSync(`${place.scope}/${folder}`).map((name) => readFileSync(`${place.scope}/${folder}/${name}`, "utf8"));
  expect(JSON.stringify([result, direct, model.requests, stored("sessions"), stored("logs")])).not.toContain(key);
  expect(result.events.flatMap((event) => (event.type === "tool_output" ? event.text : [])).join("")).toBe(
    "a [redacted:KEY] s",
  );
  expect(given[0]).toBe(key);
  expect(result.events.flatMap((event) => (event.type === "text_delta" ? event.text : [])).join("")).toBe(
    "[redacted:KEY] is",
  );
  const entries = stored("logs")
    .join("")
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(entries).toContainEqual(
    expect.objectContaining({ format: 4, level: "error", data: expect.objectContaining({ turn_id: result.turn_id }) }),
  );
});
