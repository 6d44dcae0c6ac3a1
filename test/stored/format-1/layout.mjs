// What make.mjs and restore.ts share. The ids and marks here are derived as the release that wrote format 1 derived
// them, and must not follow the source.
import { execFileSync } from "node:child_process";
import { hash } from "node:crypto";
import { cpSync, existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/** Both use one home and one storage. `named` sets `workspace.id`. `plain` has the default id, and a git history. */
export const PROJECTS = ["named", "plain"];

export function create_projects(root, storage) {
  for (const name of PROJECTS) {
    const path = join(root, name);
    cpSync(join(import.meta.dirname, "code"), path, { recursive: true });
    const config = {
      sandbox: "local",
      ...(name === "named" && { workspace: { id: "Shop" } }),
      ...(storage === "postgres" && {
        storage: { use: "@downcity/storage-postgres", options: { url: { env: "DATABASE_URL" } } },
      }),
      agents: { worker: { model: "./model.mjs", plugins: ["./notes.mjs"] } },
      groups: { [`${name}-crew`]: { members: ["worker"], model: "./decide.mjs" } },
    };
    writeFileSync(join(path, "downcity.config.json"), JSON.stringify(config));
    writeFileSync(join(path, "readme.txt"), `This is ${name}.\n`);
    writeFileSync(join(path, "draft.txt"), "first draft\n");
    for (const group of [`${name}-crew`, `${name}-saved`]) {
      mkdirSync(join(root, "home/groups", group, "main"), { recursive: true, mode: 0o700 });
    }
  }
  const git = ["-C", join(root, "plain"), "-c", "user.name=Ann", "-c", "user.email=ann@example.com"];
  const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: "1" };
  for (const args of ["init -q -b main", "add .", "commit -q -m first"]) {
    execFileSync("git", [...git, ...args.split(" ")], { env });
  }
}

/** Each placeholder in the fixture, with what it stands for under `root`. */
export function placeholders(root) {
  const folders = PROJECTS.flatMap((name) => [name, `home/groups/${name}-crew/main`, `home/groups/${name}-saved/main`]);
  return [
    ...folders.map((folder) => [`{{mark of ${folder}}}`, mark(join(root, folder))]),
    ...PROJECTS.map((name) => [`{{trust of ${name}}}`, hash("sha256", join(root, name, "downcity.config.json"))]),
    ["{{default id}}", `plain-${hash("sha256", join(root, "plain")).slice(0, 10)}`],
    ["{{root}}", root],
  ];
}

function mark(folder) {
  const { dev, ino, birthtimeNs } = statSync(folder, { bigint: true });
  const reflog = join(folder, ".git/logs/HEAD");
  const first = existsSync(reflog) && /^\w+ (\w+) [^\n>]*> (\d+)/.exec(readFileSync(reflog, "utf8"));
  return `${birthtimeNs > 0n ? `${dev}:${ino}:${birthtimeNs}` : ""}|${first ? `${first[1]}:${first[2]}:` : ""}`;
}
