// Makes the fixture beside this file by running a release: node make.mjs <a built checkout of aafd271>
// The trust records in it cover the files in code/, so a change to those needs a new run.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, relative, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { start_postgres } from "../../../packages/storage-postgres/test/support/postgres.ts";
import { create_projects, PROJECTS, placeholders } from "./layout.mjs";

const checkout = resolve(process.argv[2]);
const bin = join(checkout, "packages/cli/bin/downcity.cjs");
const { RemoteHost } = await import(join(checkout, "packages/host/dist/client/index.js"));
const token = "the-token-of-the-fixture";
const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

async function until(check) {
  for (let tries = 0; !(await Promise.try(check).catch(() => false)); tries++) {
    if (tries > 600) throw new Error(`Still false: ${check}`);
    await sleep(50);
  }
}

async function serve(options, cleanup) {
  const child = spawn(process.execPath, [bin, "serve", "--port", "0"], { ...options, stdio: ["ignore", "pipe", 2] });
  const exited = once(child, "exit");
  const kill = () => child.kill("SIGKILL") && exited;
  cleanup.defer(kill);
  const url = String((await once(child.stdout, "data"))[0]).trim();
  return { child, url, host: new RemoteHost({ url, token, reconnect_ms: 0 }) };
}

async function use_project(name, options, database) {
  await using cleanup = new AsyncDisposableStack();
  execFileSync(process.execPath, [bin, "trust"], options);
  const first = await serve(options, cleanup);
  const { host } = first;
  const agent = host.agent();
  const ask = async (session, prompt) => {
    const { error } = await (await session.prompt(prompt)).finished;
    if (error) throw new Error(error.message);
  };

  const talk = await agent.sessions.create({ id: "talk", instruction: "Be brief." });
  const image = { type: "image", data: PIXEL, media_type: "image/png" };
  await ask(talk, { query: [{ type: "text", text: "你好 #work" }, image] });
  await talk.fork();
  await talk.compact();
  await ask(talk, { query: "#count", output: { type: "object", properties: { count: { type: "number" } } } });
  await ask(await agent.sessions.create({ id: "old" }), { query: "Put this away." });
  await agent.sessions.archive("old");
  for (const id of ["ship", "overwrite"]) {
    const session = await agent.sessions.create({ id });
    await session.prompt({ query: `#${id}` });
    await until(async () => (await session.approvals()).length > 0);
  }

  const crew = host.group(`${name}-crew`).sessions;
  for (const [chat, query] of [
    [await crew.self(), "#file"],
    [await crew.create({ id: "chat" }), "Hello."],
  ]) {
    await chat.prompt({ query });
    await chat.idle();
    await chat.prompt({ query: "#ship" });
    await until(async () => (await chat.approvals()).length > 0);
  }
  // The client would choose a random id.
  const saved = {
    id: `${name}-saved`,
    name: "Saved",
    instruction: "Help.",
    members: ["worker"],
    model: "./decide.mjs",
  };
  const answer = await fetch(new URL("v1/groups", first.url), {
    method: "POST",
    headers: { authorization: `Bearer ${token}` },
    body: JSON.stringify(saved),
  });
  if (!answer.ok) throw new Error(await answer.text());
  const saved_chat = await host.group(saved.id).sessions.self();
  await saved_chat.prompt({ query: "Hello." });
  await saved_chat.idle();

  await (await agent.sessions.create({ id: "cut" })).prompt({ query: "#hang" });
  await until(() => readFileSync(join(options.cwd, "ran.txt"), "utf8").includes("hang"));
  const second = database && (await serve(options, cleanup));
  const elsewhere = await second?.host.agent().sessions.get("cut");
  // This job comes due when no host is left to run it.
  await agent.call_tool({ name: "notes_schedule", input: { at: Date.now() + 5000 } });
  await sleep(500);
  if (!database) return;
  // A prompt that a second host leaves in the inbox, and that the writer never reads.
  first.child.kill("SIGSTOP");
  const letters = async () =>
    (await database.query("select from downcity.records where record like '%#notes%'")).length;
  const before = await letters();
  elsewhere.prompt({ query: "#notes" }).catch(() => {});
  await until(async () => (await letters()) > before);
}

/** A folder as one text: each file follows a line `==> path`, and a path that ends in `/` is an empty folder. */
function archive(folder) {
  const entries = readdirSync(folder, { recursive: true, withFileTypes: true }).flatMap((entry) => {
    const path = join(entry.parentPath, entry.name);
    const name = relative(folder, path);
    if (name.startsWith("cache")) return [];
    if (entry.isDirectory()) return readdirSync(path).length > 0 ? [] : `==> ${name}/\n\n`;
    return `==> ${name}\n${readFileSync(path, "utf8")}\n`;
  });
  return entries.sort().join("");
}

for (const storage of ["files", "postgres"]) {
  await using cleanup = new AsyncDisposableStack();
  const root = realpathSync(mkdtempSync(join(tmpdir(), "downcity-fixture-")));
  cleanup.defer(() => rmSync(root, { recursive: true, force: true }));
  const database = storage === "postgres" ? cleanup.adopt(await start_postgres(), ({ stop }) => stop()) : undefined;
  create_projects(root, storage);
  const env = {
    PATH: process.env.PATH,
    DOCKER_HOST: `unix://${root}/no.sock`,
    DOWNCITY_HOME: join(root, "home"),
    DOWNCITY_TOKEN: token,
    DATABASE_URL: database?.url,
  };
  for (const name of PROJECTS) await use_project(name, { cwd: join(root, name), env }, database);

  const save = (name, text) => {
    const general = placeholders(root).reduce((text, [name, value]) => text.replaceAll(value, name), text);
    writeFileSync(join(import.meta.dirname, name), general);
  };
  save(`${storage}-home.txt`, archive(join(root, "home")));
  if (!database) continue;
  const dump = execFileSync("pg_dump", ["--schema=downcity", "--no-owner", "--rows-per-insert=1000", database.url]);
  // Lines that start with a backslash are for psql.
  save("postgres.sql", String(dump).replace(/^(\\.*|--|-- (Name:|Data for|Dumped|PostgreSQL).*|)\n/gm, ""));
}
