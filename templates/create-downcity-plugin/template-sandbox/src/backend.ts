import { spawn } from "node:child_process";
import { DowncityError } from "@downcity/workspace/protocol";
import type { Backend, Channel } from "@downcity/workspace/supervisor";

const PATH = "/usr/local/bin:/usr/bin:/bin";

/** Where commands run: for now, on the host. Start your container, jail or machine here instead. */
export function backend(): Backend {
  return {
    grants: { read: [], write: [] },
    // To confine, return plan_layout(context, launch, grants), and give `start` those mounts.
    plan: () => undefined,
    async start({ scratch }) {
      const control = start_shell();
      return {
        control,
        // What commands start with: HOME, TMPDIR and git's settings.
        env: { ...(await scratch.env(scratch)), PATH },
        // Remove this once `destroy` ends every process by itself, as removing a container does.
        shares_processes: true,
        open_channel: async () => start_shell(),
        explain: (output) => new DowncityError("SANDBOX_UNAVAILABLE", `my-sandbox could not start sh: ${output}`),
        destroy: async () => control.destroy(),
      };
    },
  };
}

/** One `sh` that reads its script from stdin. Neither the host's variables nor the Workspace's may reach a launcher. */
function start_shell(): Channel {
  // Detached, because Ctrl-C is for the host, which stops its commands itself.
  const child = spawn("/bin/sh", { cwd: "/", env: { PATH }, detached: true });
  const ended = new Promise((done) => child.on("close", done).on("error", done));
  child.stdin.on("error", () => child.kill("SIGKILL"));
  return {
    input: child.stdin,
    read(on_data, on_end) {
      child.stdout.on("data", (bytes) => on_data("stdout", bytes));
      child.stderr.on("data", (bytes) => on_data("stderr", bytes));
      ended.then(on_end);
    },
    destroy() {
      for (const stream of child.stdio) stream?.destroy();
    },
  };
}
