import type { SandboxContext } from "@downcity/workspace/protocol";
import { type Backend, type Grants, writable_roots } from "@downcity/workspace/supervisor";
import { start_enclosure } from "../enclosure.ts";
import { unavailable } from "../options.ts";
import { host_relays } from "../relays.ts";

/** No confinement. Commands still get their own `HOME` and temp folder, and inherit only `PATH`. */
export function backend(context: SandboxContext, grants: Grants): Backend {
  return {
    grants,
    network: true,
    relays: host_relays(writable_roots(context, grants), () => true),
    plan: () => undefined,
    async start({ scratch }) {
      const PATH = process.env.PATH ?? "/usr/bin:/bin";
      return start_enclosure({
        argv: ["/usr/bin/env", `PATH=${PATH}`, "/bin/sh"],
        pipes: { host: scratch.shared, in_sandbox: scratch.shared },
        writable: writable_roots(context, grants),
        env: { ...(await scratch.env(scratch)), PATH },
        shares_processes: true,
        explain: (output) => unavailable(`could not start /bin/sh (${output}). Repair it`),
      });
    },
  };
}
