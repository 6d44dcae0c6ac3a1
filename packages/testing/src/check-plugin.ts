import { AsyncLocalStorage, createHook } from "node:async_hooks";
import { type Plugin, plugins_of } from "@downcity/plugin-api";
import { abortable, ignore, sleep, within } from "@downcity/support";
import { DowncityError, message_of } from "@downcity/workspace/protocol";
import { type TestHostOptions, test_host } from "./test-host.ts";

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
 * Throws unless the plugin enters a Workspace, leaves and enters again with the same tools and commands. Its
 * `background` must not fail, and must end when it leaves. In the end nothing may run that would keep a process alive.
 * `plugins` are those that it `requires`.
 */
export async function check_plugin(plugin: Plugin, { plugins = [], ...options }: TestHostOptions = {}): Promise<void> {
  const refuse = (fault: string) => new DowncityError("PLUGIN_CHECK_FAILED", `Plugin "${plugin.name}" ${fault}`);
  const missing = [plugin.requires ?? []]
    .flat()
    .find((name) => !plugins_of(plugins).some((other) => other.name === name));
  if (missing)
    throw refuse(`requires plugin "${missing}". Pass that one too: check_plugin(plugin, { plugins: [...] }).`);

  using handles = watch_handles();
  const watched = { ...plugin };
  for (const hook of LIFECYCLE) {
    if (plugin[hook]) watched[hook] = (context: never) => handles.during(() => plugin[hook]?.(context));
  }
  let fault: string | undefined;
  if (plugin.background) {
    watched.background = async (context) => {
      const found = await background_fault(() => handles.during(() => plugin.background?.(context)), context.signal);
      fault ??= found;
    };
  }

  {
    await using host = await test_host({ ...options, plugins: [plugins, watched] });
    const { agent, workspace } = host;
    const names = async (place = workspace) => {
      const tools = (await agent.list_tools({ workspace: place })).map(({ name }) => name);
      const commands = (await agent.list_commands({ workspace: place })).map(({ name }) => `/${name}`);
      return [...tools, ...commands].join(", ");
    };
    const first = await names();
    await agent.leave(workspace);
    if (fault) throw refuse(fault);
    const second = await names(workspace.sibling());
    if (first !== second) throw refuse(`had ${first} when it entered, and ${second} when it entered again.`);
  }
  if (fault) throw refuse(fault);

  for (const deadline = Date.now() + SETTLE_MS; handles.open().length > 0; await sleep(20)) {
    if (Date.now() < deadline) continue;
    throw refuse(`left ${handles.open().join(" and ")} running. End it in leave_workspace or stop.`);
  }
}

/** Runs a `background` hook, and says what was wrong with it, if anything. To throw once aborted is a way to end. */
async function background_fault(run: () => unknown, signal: AbortSignal): Promise<string | undefined> {
  const ended = Promise.try(run).then(
    () => undefined,
    (error) => (signal.aborted ? undefined : `failed in \`background\`: ${message_of(error)}`),
  );
  await abortable(ended, signal).catch(ignore);
  return within(SETTLE_MS, ended, () => "kept its `background` running after it left. End it when `signal` aborts.");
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
