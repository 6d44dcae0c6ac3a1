import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { MemoryStorage, Workspace } from "@downcity/workspace";
import { expect } from "vitest";
import { temp_folder } from "../../../test/support/index.ts";

/** A Workspace on a new folder that holds `files`. */
export function project(files = {}, options = {}) {
  return project_at(temp_folder(files), options);
}

export function project_at(path, options = {}) {
  const workspace = new Workspace({ id: "test", path, ...options });
  const opened = workspace.open({ scope: new MemoryStorage().scope(["test"]) });
  return {
    workspace,
    path,
    files: workspace.files,
    at: (name) => join(path, name),
    on_disk: (name, encoding = "utf8") => readFileSync(join(path, name), encoding),
    call: async (name, input, signal = new AbortController().signal) =>
      (await opened).tools[name].execute(input, { signal, env: {}, report() {} }),
  };
}

/** Matches an error by its code and part of its message. */
export const fault = (code, part = "") => expect.objectContaining({ code, message: expect.stringContaining(part) });

export function git(cwd, ...args) {
  const settings = ["user.name=Test", "user.email=test@example.com", "protocol.file.allow=always"];
  return execFileSync("git", [...settings.flatMap((it) => ["-c", it]), ...args], {
    cwd,
    encoding: "utf8",
    stdio: "pipe",
  });
}

export function commit_all(folder) {
  git(folder, "init", "-q");
  git(folder, "add", ".");
  git(folder, "commit", "-q", "--allow-empty", "-m", `Start ${folder}`);
  return folder;
}
