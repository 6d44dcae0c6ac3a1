// @module-tag slow
import { cpSync, existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { RemoteHost } from "@downcity/agent/client";
import { expect, onTestFinished, test, vi } from "vitest";
import { temp_folder } from "../../../../test/support/index.ts";
import { console_files } from "../../src/serve/console.ts";
import { PATIENT, project, read_tree } from "../support/index.ts";

const TOKEN = "a-token-from-the-environment";

/** The example project, which needs no key. */
function shop() {
  const place = project({});
  cpSync(join(import.meta.dirname, "../../../../examples/shop"), place.path, { recursive: true });
  return place;
}

async function serve(place, args = [], env = {}) {
  const run = place.start(["serve", "--port", "0", ...args], { env });
  await vi.waitFor(() => expect(run.output.stdout, run.output.stderr).toMatch(/\n/), PATIENT);
  const url = new URL(run.output.stdout.trim());
  const token = env.DOWNCITY_TOKEN ?? new URLSearchParams(url.hash.slice(1)).get("token");
  const stop = () => run.child.kill("SIGTERM") && run.done;
  return { url, stop, remote: new RemoteHost({ url, token }) };
}

test("serves the example with no key, keeps a client's Group over a restart, and stops cleanly", async () => {
  const place = shop();
  const first = await serve(place);
  expect(first.url.href).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/#token=[\w-]{32}$/);
  const page = await fetch(first.url);
  expect(page.headers.get("content-security-policy")).toMatch(/script-src 'self';.*img-src 'self' data: blob:;/);
  const { agents, groups, models } = await first.remote.info();
  expect(agents.map((agent) => agent.id)).toEqual(["fixer", "reviewer"]);
  expect(groups).toMatchObject([{ id: "delivery", read_only: true, model: models.decision[0] }]);
  expect(models.text).toEqual(["./models/scripted.ts"]);

  const session = await first.remote.agent().sessions.create();
  expect(await (await session.prompt({ query: "Hello." })).finished).toMatchObject({ success: true });
  const draft = await first.remote.draft_group({ goal: "Ship it." });
  const { id } = await first.remote.create_group({ ...draft, model: models.decision[0] });
  const own = await first.remote.group(id).sessions.self();
  await own.prompt({ query: "Hello, reviewer." });
  await own.idle();
  const messages = await own.messages();
  expect(messages.map((message) => message.sender_id)).toEqual(["user", "reviewer"]);
  expect(existsSync(join(place.home, "groups", id, "main"))).toBe(true);

  const watch = own.watch();
  const unsubscribe = watch.subscribe(() => {});
  await vi.waitFor(() => expect(watch.get_view().connection).toBe("open"), PATIENT);
  const { code, stderr } = await first.stop();
  unsubscribe();
  expect([code, stderr]).toEqual([0, "Serving. The console is at:\nStopping.\n"]);
  expect(JSON.stringify(read_tree(place.home))).not.toContain(first.url.hash.slice(7));

  const second = await serve(place, [], { DOWNCITY_TOKEN: TOKEN });
  expect(await (await second.remote.group(id).sessions.self()).messages()).toEqual(messages);
  expect(JSON.stringify(await second.stop())).not.toContain(TOKEN);
});

test("enters its Workspaces before any request, and hides the token from plugins", async () => {
  const plugin = `export default (await import("@downcity/plugin-api")).define_plugin({
    name: "early",
    enter_workspace: ({ files }) => files.write("entered.txt", String(process.env.DOWNCITY_TOKEN)),
  });`;
  const config = JSON.stringify({ storage: "memory", agents: { main: { plugins: ["./early.mjs"] } } });
  const place = project({ "downcity.config.json": config, "early.mjs": plugin });
  const { url, remote, stop } = await serve(place, ["--allow-origin", "https://app.example"], {
    DOWNCITY_TOKEN: TOKEN,
  });
  expect(place.read("entered.txt")).toBe("undefined");
  for (const [origin, status] of Object.entries({ "https://app.example": 200, "https://other.example": 403 })) {
    expect((await fetch(url, { headers: { origin } })).status).toBe(status);
  }
  const { models } = await remote.info();
  const { id } = await remote.create_group({ name: "In memory", members: ["main"], model: models.decision[0] });
  expect(await remote.group(id).sessions.self()).toMatchObject({ title: "In memory" });

  const taken = await place.run(["serve", "--port", url.port]);
  expect([taken.code, taken.stderr]).toEqual([1, expect.stringContaining("LISTEN_FAILED")]);
  const weak = await place.run(["serve", "--port", "0"], { env: { DOWNCITY_TOKEN: "1234" } });
  expect([weak.code, weak.stderr]).toEqual([1, expect.stringContaining("16 or more")]);
  expect((await stop()).code).toBe(0);
});

test("a session that the server has open is free for `run --continue`, and its view follows", async () => {
  const place = shop();
  const { remote, stop } = await serve(place);
  const session = await remote.agent("reviewer").sessions.create();
  const watch = session.watch();
  onTestFinished(watch.subscribe(() => {}));
  const prompts = () =>
    watch.get_view().messages.flatMap(({ role, content }) => (role === "user" ? content[0].text : []));
  await (await session.prompt({ query: "One." })).finished;
  const run = await place.run(["run", "--agent", "reviewer", "--continue", "--yes", "Two."]);
  expect(run, run.stderr).toMatchObject({ code: 0 });
  await vi.waitFor(() => expect([watch.get_view().status, prompts()]).toEqual(["idle", ["One.", "Two."]]), PATIENT);
  expect(await (await session.prompt({ query: "Three." })).finished).toMatchObject({ success: true });
  await vi.waitFor(() => expect(prompts()).toEqual(["One.", "Two.", "Three."]), PATIENT);
  await stop();
});

test("--open gives the browser a private file that leads to the console, and never the token", async () => {
  const place = shop();
  const browser = join(place.home, "browser");
  writeFileSync(browser, `#!/bin/sh\necho "$@" > "$0.args"`, { mode: 0o755 });
  const { url, stop } = await serve(place, ["--open"], { BROWSER: browser });
  await vi.waitFor(() => expect(readFileSync(`${browser}.args`, "utf8")).toMatch(/console\.html\n$/), PATIENT);
  const page = readFileSync(`${browser}.args`, "utf8").trim().replace("file://", "");
  expect(page).not.toContain(url.hash.slice(7));
  expect(readFileSync(page, "utf8")).toContain(`url=${url}`);
  expect(statSync(page).mode & 0o077).toBe(0);
  await stop();
  expect(existsSync(page)).toBe(false);
});

test("the console's files are all that is served", async () => {
  const folder = temp_folder({ "console/index.html": "<p>", "console/assets/a.js": "1", "secret.txt": "no" });
  const answer = await console_files(join(folder, "console"));
  const get = (path, init) => answer(new Request(`http://localhost${path}`, init));
  expect(await get("/").text()).toBe("<p>");
  expect(get("/assets/a.js").headers.get("content-type")).toMatch(/^text\/javascript/);
  for (const path of ["/..%2fsecret.txt", "/assets", "/missing"]) expect(get(path)).toBeUndefined();
  expect(get("/", { method: "POST" })).toBeUndefined();
});
