import { AsyncLocalStorage, createHook } from "node:async_hooks";
import type { Plugin } from "@downcity/plugin-api";
import { sleep } from "@downcity/support";
import { DowncityError } from "@downcity/workspace/protocol";
import { type TempWorkspaceOptions, test_host } from "./test-host.ts";

const LIFECYCLE = ["start", "stop", "enter_workspace", "leave_workspace"] as const;
const HANDLES: Record<string, string> = {
  Timeout: "a timer",
  PROCESSWRAP: "a child process",
  TCPSERVERWRAP: "a server",
  TCPWRAP: "a socket",
  FSEVENTWRAP: "a file watcher",
};
const SETTLE_MS = 3000;

/**
 * Throws unless the plugin enters a Workspace, leaves and enters again with the same tools, and in the end leaves
 * nothing running that would keep a process alive.
 */
export async function check_plugin(plugin: Plugin, options: TempWorkspaceOptions = {}): Promise<void> {
  const refuse = (fault: string) => new DowncityError("PLUGIN_CHECK_FAILED", `Plugin "${plugin.name}" ${fault}`);
  using handles = watch_handles();
  const watched = { ...plugin };
  for (const hook of LIFECYCLE) {
    if (plugin[hook]) watched[hook] = (context: never) => handles.during(() => plugin[hook]?.(context));
  }

  {
    await using host = await test_host({ ...options, plugins: [watched] });
    const { agent, workspace } = host;
    const names = async (place = workspace) =>
      (await agent.list_tools({ workspace: place })).map((tool) => tool.name).join(", ");
    const first = await names();
    await agent.leave(workspace);
    const second = await names(workspace.sibling());
    if (first !== second) throw refuse(`had the tools ${first} when it entered, and ${second} when it entered again.`);
  }

  for (const deadline = Date.now() + SETTLE_MS; handles.open().length > 0; await sleep(20)) {
    if (Date.now() < deadline) continue;
    throw refuse(`left ${handles.open().join(" and ")} running. End it in leave_workspace or stop.`);
  }
}

/** Keeps track of the handles that are opened by, or because of, the code run with `during`. */
function watch_handles() {
  const in_plugin = new AsyncLocalStorage<true>();
  const handles = new Map<number, { type: string; resource: { hasRef?(): boolean } }>();
  const hook = createHook({
    init(id, type, _trigger, resource) {
      if (type in HANDLES && in_plugin.getStore()) handles.set(id, { type, resource });
    },
    destroy: (id) => void handles.delete(id),
  }).enable();
  return {
    during: <T>(run: () => T) => in_plugin.run(true, run),
    open: () => [...handles.values()].filter(({ resource }) => resource.hasRef?.()).map(({ type }) => HANDLES[type]),
    [Symbol.dispose]: () => void hook.disable(),
  };
}
