import { check_options } from "./checks/options.ts";
import { Secrets } from "./env/secrets.ts";
import { local_folders } from "./files/local-folders.ts";
import { DowncityError } from "./protocol/errors.ts";
import type { WorkspaceFiles } from "./protocol/files.ts";
import type { WorkspaceLike } from "./protocol/workspace.ts";
import { LocalStorage } from "./storage/local.ts";
import { WORKSPACE_RULES, type WorkspaceOptions } from "./workspace-options.ts";

export type EmptyWorkspaceOptions = Pick<WorkspaceOptions, "id" | "storage" | "secrets">;

const RULES = { id: WORKSPACE_RULES.id, storage: WORKSPACE_RULES.storage, secrets: WORKSPACE_RULES.secrets };

/** Absolute, so that a plugin which joins a name to it does not end up in the program's working folder. */
const PATH = "/no-folder";
const ENV = Object.freeze({});
const NO_FOLDER = "This Workspace has no folder. For files, use `new Workspace({ id, path })`.";

const not_found = (path: string) =>
  Promise.reject(new DowncityError("FILE_NOT_FOUND", `There is no ${path}. ${NO_FOLDER}`));
const read_only = (path: string) =>
  Promise.reject(new DowncityError("PATH_READ_ONLY", `${path} cannot be changed. ${NO_FOLDER}`));

/** Plugins that look for a file find none, as they would in an empty folder. */
const NO_FILES: WorkspaceFiles = {
  read_text: not_found,
  read_bytes: not_found,
  stat: async () => undefined,
  list: async () => [],
  find: async () => [],
  write: read_only,
  make_directory: read_only,
  remove: read_only,
  move: read_only,
};

/**
 * A Workspace with no folder and no tools of its own. It holds sessions, and plugins' storage and jobs. A plugin finds
 * no file in it, and can write none. Providers' keys and `secrets` are masked, as in any Workspace.
 */
export function empty_workspace(options: EmptyWorkspaceOptions): WorkspaceLike {
  check_options("empty_workspace()", options, RULES);
  const { id, storage = new LocalStorage() } = options;
  const secrets = new Secrets(options.secrets ?? {}, []);
  return {
    id,
    path: PATH,
    files: NO_FILES,
    storage,
    get_env: () => ENV,
    get_secrets: () => secrets.values(),
    name_secret: (value) => secrets.name_of(value),
    sibling: () => empty_workspace({ ...options, storage }),
    async open({ scope }) {
      const folders = local_folders(scope);
      return { tools: {}, local_folder: folders.get, close: async () => folders.remove() };
    },
  };
}
