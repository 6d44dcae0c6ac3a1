import { hash } from "node:crypto";
import { cpSync, existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Agent } from "@downcity/agent";
import { create_handler } from "@downcity/agent/http";
import { LocalStorage, MemoryStorage, Workspace } from "@downcity/workspace";
import { DowncityError } from "@downcity/workspace/protocol";
import { expect, test } from "vitest";
import { temp_folder } from "../../../../test/support/index.ts";
import { load } from "../../../config/test/support.ts";
import { commit_all, git } from "../../../workspace/test/project.ts";
import { action, plugin } from "../support/index.ts";

const notes = plugin("notes", {
  actions: {
    keep: action(async ({ name }, { storage, schedule }) => {
      await storage.set("of", name);
      await schedule.set({ id: name, action: "show", at: Date.now() + 1e9 });
    }),
    show: action(async (_, { storage, schedule }) => ({
      value: await storage.get("of"),
      jobs: (await schedule.list()).map(({ id }) => id),
    })),
    path: action((_, { data_path }) => data_path),
  },
});

/** Enters as a new process would. Given a name, it leaves a session, a value and a job of that name. */
async function visit(storage, path, name?, dress = (workspace) => workspace) {
  await using agent = new Agent({ id: "a", plugins: [notes], run_jobs: false });
  const workspace = dress(new Workspace({ id: "w", path, storage }));
  if (name) {
    await agent.sessions.create({ workspace, id: name });
    await agent.call_tool({ workspace, name: "notes_keep", input: { name } });
  }
  const ids = async (archived) => (await agent.sessions.list({ workspace, archived })).items.map(({ id }) => id);
  const sessions = [...(await ids(false)), ...(await ids(true))].sort();
  return { sessions, ...(await agent.call_tool({ workspace, name: "notes_show", input: {} })) };
}

const all_of = (name) => ({ sessions: [name], value: name, jobs: [name] });
const NOTHING = { sessions: [], jobs: [] };
const new_storage = () => new LocalStorage({ root: temp_folder() });
const remove = (path) => rmSync(path, { recursive: true });

test.each([
  ["files", new_storage],
  ["memory", () => new MemoryStorage()],
])("projects that come at once with one id share nothing in %s", async (_, make) => {
  const storage = make();
  const names = ["one", "two", "three"];
  const paths = names.map(() => temp_folder());
  await Promise.all(paths.flatMap((path, index) => [visit(storage, path), visit(storage, path, names[index])]));
  for (const [index, path] of paths.entries()) expect(await visit(storage, path)).toEqual(all_of(names[index]));
});

test("the first project has the plain folder, and a second one has its own for plugins' files and HOME", async () => {
  const storage = new_storage();
  const found = [];
  for (const path of [temp_folder(), temp_folder()]) {
    await using agent = new Agent({ id: "a", plugins: [notes] });
    const workspace = new Workspace({ id: "w", path, storage });
    const open = workspace.open.bind(workspace);
    workspace.open = async (options) => found.push(await options.scope.local_folder(["sandbox"])) && open(options);
    found.push(await agent.call_tool({ workspace, name: "notes_path", input: {} }));
  }
  const folders = ["sandbox", "plugins/notes", "projects/2/sandbox", "projects/2/plugins/notes"];
  expect(found).toEqual(folders.map((folder) => join(storage.local_root, "agents/a/workspaces/w", folder)));
});

test("a Workspace that cannot locate itself is known by its path", async () => {
  const storage = new_storage();
  const plain = (workspace) =>
    Object.assign(workspace, { locate: undefined, moved_from: undefined, has_left: undefined });
  const [one, two] = [temp_folder(), temp_folder()];
  await visit(storage, one, "one", plain);
  expect(await visit(storage, two, undefined, plain)).toEqual(NOTHING);
  expect(await visit(storage, one, undefined, plain)).toEqual(all_of("one"));
});

/** Gives the folder another inode, as a restore or another host's mount does. */
function restore(path) {
  const backup = temp_folder();
  cpSync(path, backup, { recursive: true });
  remove(path);
  cpSync(backup, path, { recursive: true });
}

function clone_afresh(path, ...options) {
  const origin = join(path, "../origin");
  writeFileSync(join(origin, "later.txt"), crypto.randomUUID());
  commit_all(origin);
  git(origin, "clone", "-q", ...options, `file://${origin}`, path);
}

function replace_with(path, file) {
  remove(path);
  mkdirSync(path);
  writeFileSync(join(path, file), "other");
  return path;
}

const as_clone = (path) => {
  renameSync(commit_all(path), join(path, "../origin"));
  clone_afresh(path, "--depth=1");
};
const as_it_is = () => {};

test.each([
  ["restored", as_it_is, restore],
  ["restored after git init", as_it_is, (path) => restore(commit_all(path))],
  ["restored without its .git", commit_all, (path) => [remove(join(path, ".git")), restore(path)]],
  [
    "restored after its reflog expired",
    commit_all,
    (path) => [git(path, "reflog", "expire", "--expire=all", "--all"), restore(path)],
  ],
  ["cloned afresh, one commit deep", as_clone, (path) => [remove(path), clone_afresh(path, "--depth=1")]],
  ["cloned afresh beside the old folder", as_clone, (path) => [renameSync(path, `${path}.old`), clone_afresh(path)]],
  [
    "cloned from where it was pushed",
    commit_all,
    (path) => [restore(path), as_clone(path), git(path, "fetch", "-q", "--unshallow")],
  ],
])("a project that is %s keeps what it stored", async (_, prepare, change) => {
  const [storage, path] = [new_storage(), join(temp_folder({ "app/a.txt": "a" }), "app")];
  prepare(path);
  await visit(storage, path, "one");
  change(path);
  expect(await visit(storage, path)).toEqual(all_of("one"));
});

test.each([
  ["another repository", commit_all, (path) => commit_all(replace_with(path, "a.txt"))],
  ["a plain folder where a repository was", commit_all, (path) => replace_with(path, "b.txt")],
  ["a folder with other files", as_it_is, (path) => replace_with(path, "b.txt")],
])("%s at a deleted project's path starts with nothing", async (_, prepare, change) => {
  const [storage, path] = [new_storage(), temp_folder({ "a.txt": "a" })];
  prepare(path);
  await visit(storage, path, "one");
  change(path);
  expect(await visit(storage, path)).toEqual(NOTHING);
});

test("a project that takes the path of a deleted clone of its remote keeps its own history", async () => {
  const [storage, path] = [new_storage(), join(temp_folder({ "app/a.txt": "a" }), "app")];
  as_clone(path);
  git(path, "clone", "-q", `file://${join(path, "../origin")}`, `${path}2`);
  await visit(storage, `${path}2`, "two");
  await visit(storage, path, "one");
  remove(path);
  renameSync(`${path}2`, path);
  expect(await visit(storage, path)).toEqual(all_of("two"));
});

const CONFIG = JSON.stringify({
  storage: { use: "local", options: { root: "../home" } },
  agents: { main: {} },
  groups: { delivery: { members: ["main"], model: "typesafe-ai/jev-latest" } },
});
const in_folders = (...names) =>
  temp_folder(Object.fromEntries(names.map((name) => [`${name}/downcity.config.json`, CONFIG])));

/** Like `visit`, through the config: a session, a project chat, the Group's own chat and a file in its folder. */
async function visit_config(cwd, name?) {
  await using host = await load(cwd, { resolve_from: new URL("../../../cli/package.json", import.meta.url).href });
  const { agent, workspace } = host.agent();
  const { group } = host.group("delivery");
  const own = await group.main_folder();
  const main = own.path;
  if (name) {
    await agent.sessions.create({ workspace, id: name });
    await group.sessions.create({ workspace, id: name });
    await group.sessions.self({ workspace: host.create_workspace(own) });
    writeFileSync(join(main, "plan"), name);
  }
  const pages = [
    await agent.sessions.list({ workspace }),
    await group.sessions.list({ workspace }),
    await group.sessions.list({ kind: "self" }),
  ];
  const plan = existsSync(join(main, "plan")) ? readFileSync(join(main, "plan"), "utf8") : [];
  return [...pages.flatMap(({ items }) => items.map(({ id }) => id)), plan].flat();
}
const kept_by = (name) => [name, name, "delivery", name];

test("two projects that each have a Group of one id share none of it", async () => {
  const root = in_folders("a", "b");
  await visit_config(join(root, "a"), "a");
  expect(await visit_config(join(root, "b"))).toEqual([]);
  expect(await visit_config(join(root, "b"), "b")).toEqual(kept_by("b"));
  expect(await visit_config(join(root, "a"))).toEqual(kept_by("a"));
  expect(readFileSync(join(root, "home/groups/delivery/main/plan"), "utf8")).toBe("a");
});

test.each([
  ["the renamed project", ["renamed", "a"]],
  ["the newcomer", ["a", "renamed"]],
])(
  "with the default id, history follows a rename and skips the old path's newcomer, if %s runs first",
  async (_, order) => {
    const root = in_folders("a");
    await visit_config(join(root, "a"), "a");
    renameSync(join(root, "a"), join(root, "renamed"));
    cpSync(join(root, "renamed"), join(root, "a"), { recursive: true });
    for (const name of order) expect(await visit_config(join(root, name))).toEqual(name === "a" ? [] : kept_by("a"));
    restore(join(root, "renamed"));
    expect(await visit_config(join(root, "renamed"))).toEqual(kept_by("a"));
  },
);

test("with the default id, a project that is renamed keeps its id, and the newcomer at its path gets another", async () => {
  const root = in_folders("a");
  const id_at = async (name) => (await load(join(root, name), { agent: true })).agent().workspace.id;
  const id = await id_at("a");
  renameSync(join(root, "a"), join(root, "renamed"));
  cpSync(join(root, "renamed"), join(root, "a"), { recursive: true });
  expect([await id_at("a"), await id_at("renamed")]).toEqual([`${id}-2`, id]);
});

/** The place as format 1 stored it. */
async function old_place(path) {
  const { mark } = await new Workspace({ id: "w", path, storage: new MemoryStorage() }).locate();
  return { path, mark: mark.split("|").slice(0, 2).join("|") };
}
const lines = (...records) => records.map((record) => JSON.stringify(record));
const old_session = (id, created_at, place) => ({ type: "session", format: 1, id, created_at, place });

/** One folder of format 1 that two projects used. The second's archived session had moved there from the first. */
async function mixed_folder() {
  const [storage, one, two] = [new_storage(), temp_folder(), temp_folder()];
  const [first, second] = [await old_place(one), await old_place(two)];
  const scope = storage.scope(["agents", "a", "workspaces", "w"]);
  await scope.append(["sessions", "one.jsonl"], lines(old_session("one", 1, first)));
  await scope.append(["sessions", "two.jsonl"], lines(old_session("two", 2, second)));
  await scope.append(
    ["archived-sessions", "old.jsonl"],
    lines(old_session("old", 3, first), { type: "moved", place: second }),
  );
  const job = (id, place) => ({
    type: "set",
    job: { plugin: "notes", id, action: "show", input: {}, next_at: 9e12, place },
  });
  const jobs = [
    job("both", first),
    job("both", second),
    job("two", second),
    { ...job("both", second), type: "remove" },
  ];
  await scope.append(["schedule.jsonl"], lines({ type: "schedule", format: 1, generation: "g" }, ...jobs));
  await scope.append(["plugins", "notes", ".storage", "of"], lines({ format: 1, value: "shared" }));
  const expected = new Map([
    [one, { sessions: ["one"], value: "shared", jobs: ["both"] }],
    [two, { sessions: ["old", "two"], value: "shared", jobs: ["two"] }],
  ]);
  return { storage, one, two, expected };
}

test.each([false, true])(
  "a mixed folder of format 1 is sorted, wherever a crash cuts in (reversed: %s)",
  async (reversed) => {
    for (let writes = 0, crashed = true; crashed; writes++) {
      const { storage, one, two, expected } = await mixed_folder();
      const order = reversed ? [two, one] : [one, two];
      let left = writes;
      const doomed =
        (scope, verb) =>
        (...args) =>
          left-- > 0 ? scope[verb](...args) : Promise.reject(new Error("Crash."));
      const failing = {
        scope(key) {
          const scope = storage.scope(key);
          return { ...scope, move: doomed(scope, "move"), replace: doomed(scope, "replace") };
        },
      };
      crashed = await visit(failing, order[0])
        .then(() => visit(failing, order[1]))
        .then(
          () => false,
          () => true,
        );
      expect(await visit(storage, temp_folder())).toEqual(NOTHING);
      for (const path of order.toReversed()) expect(await visit(storage, path)).toEqual(expected.get(path));
      expect(existsSync(join(storage.local_root, "agents/a/workspaces/w/sessions/one.jsonl"))).toBe(true);
    }
  },
);

test("a deleted project does not keep the plugins' data of format 1 from the one that also used it", async () => {
  const { storage, one, two, expected } = await mixed_folder();
  remove(one);
  expect(await visit(storage, two)).toEqual(expected.get(two));
  expect(existsSync(join(storage.local_root, "agents/a/workspaces/w/sessions/two.jsonl"))).toBe(true);
});

test("sessions of format 1 can be listed while the disk is full", async () => {
  const [storage, path] = [new_storage(), temp_folder()];
  const log = ["agents", "a", "workspaces", "w", "sessions", "one.jsonl"];
  await storage.scope([]).append(log, lines(old_session("one", 1, await old_place(path))));
  const replace = () => Promise.reject(new DowncityError("STORAGE_FULL", "The disk is full."));
  const full = { scope: (key) => ({ ...storage.scope(key), replace }) };
  expect((await visit(full, path)).sessions).toEqual(["one"]);
});

test("format 1's sessions and chats go to their own projects, one of which has been renamed since", async () => {
  const root = in_folders("a", "b");
  const home = new LocalStorage({ root: join(root, "home") }).scope([]);
  for (const [created_at, name] of ["a", "b"].entries()) {
    const place = await old_place(join(root, name));
    const workspace_id = `${name}-${hash("sha256", place.path).slice(0, 10)}`;
    const header = old_session(name, created_at, place);
    await home.append(["agents", "main", "workspaces", workspace_id, "sessions", `${name}.jsonl`], lines(header));
    const chat = { ...header, type: "group_session", workspace_id };
    await home.append(["groups", "delivery", "sessions", `${name}.jsonl`], lines(chat));
  }
  const main = await home.local_folder(["groups", "delivery", "main"]);
  writeFileSync(join(main, "plan"), "a");
  const own = {
    ...old_session("delivery", 0, await old_place(main)),
    type: "group_session",
    workspace_id: "group-delivery",
  };
  await home.append(["groups", "delivery", "sessions", "delivery.jsonl"], lines(own));
  renameSync(join(root, "a"), join(root, "renamed"));
  expect(await visit_config(join(root, "renamed"))).toEqual(kept_by("a"));
  expect(await visit_config(join(root, "b"))).toEqual(["b", "b"]);
});

test.each([false, true])("format 1's saved Groups go with their project chats (reversed: %s)", async (reversed) => {
  const storage = new_storage();
  const paths = Object.entries({ one: temp_folder(), two: temp_folder() });
  for (const [created_at, [id, path]] of paths.entries()) {
    const definition = { name: id, members: ["a"], model: "m" };
    await storage.scope(["console", "w"]).append(["groups.jsonl"], lines({ format: 1, id, definition }));
    const chat = {
      ...old_session("chat", created_at, await old_place(path)),
      type: "group_session",
      workspace_id: "w",
    };
    await storage.scope(["groups", id]).append(["sessions", "chat.jsonl"], lines(chat));
  }
  for (const [id, path] of reversed ? paths.toReversed() : paths) {
    const [token, workspaces] = ["the-token-of-this-test", [new Workspace({ id: "w", path, storage })]];
    await using agent = new Agent({ id: "a" });
    await using handler = create_handler({
      token,
      agents: [{ agent, workspaces }],
      editable_groups: { storage, workspaces },
    });
    const headers = { authorization: `Bearer ${token}`, host: "localhost" };
    const get = async (path) => (await handler.fetch(new Request(`http://localhost/v1/${path}`, { headers }))).json();
    expect(await get("groups")).toMatchObject({ items: [{ id }] });
    expect(await get(`groups/${id}/sessions`)).toMatchObject({ items: [{ id: "chat" }] });
  }
});
