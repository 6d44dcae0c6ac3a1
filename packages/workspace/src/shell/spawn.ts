import { check_function, refuse_unknown } from "../checks/options.ts";
import type { ShellProcess, SpawnRequest } from "../protocol/shell.ts";
import type { Launcher } from "./launcher.ts";

/** Starts a command with live input. Its output goes to `on_data` and is not kept, so no limit applies to it. */
export async function spawn(launcher: Launcher, request: SpawnRequest): Promise<ShellProcess> {
  refuse_unknown("spawn", request, ["cmd", "workdir", "env", "signal", "read_only", "on_data"]);
  const { cmd, workdir, env = {}, signal, read_only, on_data } = request;
  check_function("on_data", on_data);
  const failed = Promise.withResolvers<never>();
  failed.promise.catch(() => {});
  const pass_on: SpawnRequest["on_data"] = (stream, bytes) => {
    // The sandbox calls this from a stream's event, where a throw would end the host.
    try {
      on_data(stream, new Uint8Array(bytes));
    } catch (error) {
      failed.reject(error);
    }
  };
  const command = { cmd, workdir, env, signal, read_only, interactive: true, on_data: pass_on };
  const child = await launcher.start({ ...command, connections: launcher.connections_of(command) });
  failed.promise.catch(() => child.kill()).catch(() => {});
  const exited = Promise.race([failed.promise, child.exited]);
  exited.catch(() => {});
  return {
    exited,
    write: (text) => child.write(text),
    close_input: async () => child.close_input?.(),
    kill: () => child.kill(),
  };
}
