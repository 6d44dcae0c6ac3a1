import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { join } from "node:path";
import { test_host } from "@downcity/agent/testing";
import { LocalSandbox } from "@downcity/sandbox-local";
import { onTestFinished } from "vitest";
import undo from "../../src/index.ts";
import { follow_prompt, GIT_ENV } from "./script.ts";

/** Runs a script as the user would, outside any sandbox. */
export function as_user(cwd, script) {
  const env = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1", ...GIT_ENV };
  return execFileSync("sh", ["-ec", script], { cwd, env, encoding: "utf8", stdio: ["ignore", "pipe", "pipe"] });
}

/** Every path with its type, mode and bytes. Names and bytes have one character for each byte. */
export function read_tree(root, folder = "", tree = {}) {
  for (const name of fs.readdirSync(Buffer.from(join(root, folder), "latin1"), "latin1")) {
    const path = folder ? `${folder}/${name}` : name;
    const absolute = Buffer.from(join(root, path), "latin1");
    const stats = fs.lstatSync(absolute);
    const mode = (stats.mode & 0o777).toString(8);
    if (stats.isSymbolicLink()) tree[path] = `link ${fs.readlinkSync(absolute, "latin1")}`;
    else if (stats.isFile()) tree[path] = `file ${mode} ${fs.readFileSync(absolute, "latin1")}`;
    else {
      tree[path] = `folder ${mode}`;
      read_tree(root, path, tree);
    }
  }
  return tree;
}

export const only = (tree, keep) => Object.fromEntries(Object.entries(tree).filter(([path]) => keep(path)));

/** A host with undo, on a project that `setup` has made. */
export async function undo_host(setup = "", { options, plugins = [], ...more } = {}) {
  const host = await test_host({
    sandbox: new LocalSandbox(),
    env: GIT_ENV,
    replies: follow_prompt,
    plugins: [...plugins, undo(options)],
    ...more,
  });
  onTestFinished(() => host.dispose());
  const user = (script) => as_user(host.path, script);
  user(setup);
  return Object.assign(host, {
    user,
    tree: () => read_tree(host.path),
    read: (path) => fs.readFileSync(join(host.path, path), "utf8"),
    has: (path) => fs.existsSync(join(host.path, path)),
    run: async (name, args) => (await host.command(name, args)).text,
    async turn(...steps) {
      const result = await host.prompt(JSON.stringify(steps));
      if (result.error) throw result.error;
      return result;
    },
  });
}
