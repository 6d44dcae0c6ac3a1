// @module-tag slow
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { RemoteHost } from "@downcity/agent/client";
import { afterAll, beforeAll, expect, test } from "vitest";
import { BIN, clean_env, PATIENT, read_tree, start_node } from "../../packages/cli/test/support/index.ts";
import { missing_postgres, start_postgres } from "../../packages/storage-postgres/test/support/postgres.ts";
import { missing_programs } from "../support/index.ts";
import { PROJECTS } from "./format-1/layout.mjs";
import { restore_format_1 } from "./restore.ts";

const token = "the-token-of-this-test";
let server;
beforeAll(async () => {
  if (!missing_postgres) server = await start_postgres();
});
afterAll(() => server?.stop());

test.for(["files", "postgres"])(
  "all that format 1 stored in %s opens whole and carries on",
  { timeout: 180_000 },
  async (storage, { skip }) => {
    const missing = missing_programs("git", "bwrap") ?? (storage === "postgres" ? missing_postgres : undefined);
    if (missing) skip(missing);
    const database = storage === "postgres" ? server : undefined;
    const fixture = await restore_format_1(database);
    for (const name of PROJECTS) {
      const project = await serve(fixture, name, database);
      await check_sessions(project, database !== undefined);
      await check_groups(project);
      await project.stop();

      // What was written on top of format 1 opens too, and nothing runs a second time.
      const again = await serve(fixture, name, database);
      expect((await again.agent.sessions.list()).items).toHaveLength(6);
      expect(await ask(await again.agent.sessions.get("talk"), "#notes")).toBe(notes_of(name, ["yearly"]));
      const own = await again.host.group(`${name}-crew`).sessions.self();
      expect(await say(own, "#plan")).toContain("the plan");
      expect(
        again
          .read("ran.txt")
          .match(/hang|once|ship/g)
          .sort(),
      ).toEqual(["hang", "once", "ship", "ship"]);
      await again.stop();
    }
    // No API reads the logs, so they are looked for wherever they are now.
    const rows = (await database?.query("select record from downcity.records")) ?? [];
    const kept = [...Object.values(read_tree(fixture.home)), ...rows.map(({ record }) => record)].join("\n");
    const logged = [...fixture.logs].flatMap(([path, text]) =>
      path.includes("/logs/") ? text.trim().split("\n") : [],
    );
    expect(logged.length).toBeGreaterThan(10);
    expect(logged.filter((line) => !kept.includes(line))).toEqual([]);
  },
);

async function check_sessions({ name, agent, stored, read }, shared) {
  const ids = (await agent.sessions.list()).items.map(({ id }) => id);
  const [fork_id, ...others] = ids.filter((id) => !["talk", "ship", "overwrite", "cut"].includes(id));
  expect([ids.length, others]).toEqual([5, []]);
  expect((await agent.sessions.list({ archived: true })).items).toMatchObject([{ id: "old" }]);
  await agent.sessions.restore("old");

  const sessions = {};
  for (const id of [...ids, "old"]) {
    sessions[id] = await agent.sessions.get(id);
    const workspace_id = name === "named" ? "Shop" : "plain-\\w+";
    const messages = stored(`agents/worker/workspaces/${workspace_id}/(archived-)?sessions/${id}.jsonl`);
    expect((await sessions[id].messages()).slice(0, messages.length)).toMatchObject(messages);
  }
  const { talk, old, ship, overwrite, cut, [fork_id]: fork } = sessions;

  const compacted = await ask(talk, "#recall");
  expect(compacted).toContain("Be brief.");
  expect(compacted).toContain("The summary.");
  expect(compacted).toContain('{\\"count\\":2}');
  expect(compacted).not.toContain("#work");
  const whole = await ask(fork, "#recall");
  for (const part of ["你好 #work", "image/png", `This is ${name}.`]) expect(whole).toContain(part);
  expect(await ask(old, "#recall")).toContain("Put this away.");

  await expect.poll(() => read("ran.txt"), PATIENT).toContain("once");
  expect(await ask(talk, "#notes")).toBe(notes_of(name, ["yearly"]));
  expect(await ask(talk, "#home")).toContain(`in ${name}`);

  for (const [session, tool] of [
    [ship, "notes_ship"],
    [overwrite, "write"],
  ]) {
    const approvals = await session.approvals();
    expect(approvals).toMatchObject([{ name: tool }]);
    const turn = await session.respond({ approval_id: approvals[0].approval_id, approved: true });
    expect(await turn.finished).toMatchObject({ success: true });
    expect((await session.messages()).at(-2)).not.toHaveProperty("error");
  }
  expect(read("draft.txt")).toBe("second draft\n");

  // With shared storage a host takes the turn over by itself, and finds a prompt in the inbox.
  if (!shared) await (await cut.resume()).finished;
  const last_text = async () => (await cut.messages()).at(-1).content?.at(-1).text;
  await expect.poll(last_text, PATIENT).toContain(shared ? `data of ${name}` : "Done");
  expect((await cut.messages())[2]).toMatchObject({ name: "notes_hang", error: "OUTCOME_UNKNOWN" });
}

async function check_groups({ name, host, stored }) {
  const crew = host.group(`${name}-crew`).sessions;
  expect((await crew.list()).items).toMatchObject([{ id: "chat" }]);
  const [own, project_chat] = [await crew.self(), await crew.get("chat")];
  for (const chat of [own, project_chat]) {
    const messages = stored(`groups/${name}-crew/sessions/${chat.id}.jsonl`);
    expect(messages).toHaveLength(3);
    expect(await chat.messages()).toMatchObject(messages);
    await expect.poll(() => chat.approvals(), PATIENT).toMatchObject([{ agent_id: "worker", name: "notes_ship" }]);
    await chat.respond({ approval_id: (await chat.approvals())[0].approval_id, approved: true });
    await chat.idle();
    expect((await chat.messages()).slice(3)).toMatchObject([{ sender_id: "worker", text: 'Done: "shipped"' }]);
  }
  expect(await say(own, "#plan")).toContain("the plan");
  expect(await say(own, "#home")).toContain("in main");
  expect(await say(own, "#notes")).toBe(notes_of("main", []));
  expect(await say(project_chat, "#notes")).toBe(notes_of(name, ["yearly"]));
  expect(await say(project_chat, "#recall")).toContain("Hello.");

  expect((await host.info()).groups).toMatchObject([
    { id: `${name}-crew` },
    { id: `${name}-saved`, name: "Saved", instruction: "Help.", members: ["worker"], read_only: false },
  ]);
  const saved = await host.group(`${name}-saved`).sessions.self();
  expect(await saved.messages()).toMatchObject(stored(`groups/${name}-saved/sessions/${name}-saved.jsonl`));
  expect(await say(saved, "#recall")).toContain("Hello.");
}

/** Runs `downcity serve` in a project. It starts only if the stored trust record still counts. */
async function serve({ root, home, logs }, name, database) {
  const env = { ...clean_env(home), DOWNCITY_TOKEN: token, DATABASE_URL: database?.url };
  const { child, output, done } = start_node([BIN, "serve", "--port", "0"], { cwd: join(root, name), env });
  await expect.poll(() => output.stdout !== "" || child.exitCode !== null, PATIENT).toBe(true);
  expect(output.stdout, output.stderr).toContain("http://");
  const host = new RemoteHost({ url: output.stdout.trim(), token });
  return {
    name,
    host,
    agent: host.agent(),
    read: (file) => readFileSync(join(root, name, file), "utf8"),
    /** The messages in the fixture's log whose path matches. */
    stored(pattern) {
      const [, text] = [...logs].find(([path]) => new RegExp(`^${pattern}$`).test(path));
      const records = text.trim().split("\n").map(JSON.parse);
      // A prompt belongs to the turn that it is delivered to.
      return records.flatMap(({ message, messages }) => messages ?? message ?? []).map(({ turn_id, ...rest }) => rest);
    },
    async stop() {
      child.kill("SIGTERM");
      expect(await done).toMatchObject({ code: 0 });
    },
  };
}

async function ask(session, query) {
  const result = await (await session.prompt({ query })).finished;
  expect(result).toMatchObject({ success: true });
  return result.text;
}

async function say(chat, query) {
  await chat.prompt({ query });
  await chat.idle();
  return (await chat.messages()).at(-1).text;
}

function notes_of(folder, jobs) {
  return `Done: ${JSON.stringify({ keys: ["Café 1"], value: { of: folder }, data: `data of ${folder}`, jobs })}`;
}
