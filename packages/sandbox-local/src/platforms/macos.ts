import { mkdirSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { wrapCommandWithSandboxMacOS } from "@anthropic-ai/sandbox-runtime/dist/sandbox/macos-sandbox-utils.js";
import type { SandboxContext } from "@downcity/workspace/protocol";
import {
  type Backend,
  type Grants,
  type Layout,
  type Network,
  plan_layout,
  real_path_of,
  type Scratch,
  user_home,
  writable_roots,
} from "@downcity/workspace/supervisor";
import { start_enclosure } from "../enclosure.ts";
import { unavailable } from "../options.ts";
import { host_relays } from "../relays.ts";
import { find_toolchains } from "../toolchains.ts";

const SYSTEM = ["/usr", "/bin", "/sbin", "/System", "/Library", "/Applications", "/opt", "/nix/store"];
const DEVICES = ["/dev/null", "/dev/stdout", "/dev/stderr", "/dev/fd", "/dev/dtracehelper"];

/** Confines with Seatbelt, through a profile that sandbox-runtime writes. */
export function backend(context: SandboxContext, grants: Grants, network: Network): Backend {
  const writable = writable_roots(context, grants);
  const toolchains = find_toolchains(SYSTEM, writable);
  return {
    grants,
    network,
    relays: host_relays(writable, () => true),
    plan: (launch) => plan_layout(context, launch, launch.grants, { read: toolchains.paths, hidden: [] }),
    async start({ scratch, policy, network, listen_on_loopback }, layout) {
      const env = { ...(await scratch.env(scratch)), ...toolchains.env };
      const pipes = pipes_of(scratch);
      mkdirSync(pipes, { recursive: true });
      const proxy_port = network === true ? undefined : await listen_on_loopback();
      const script = seatbelt_script(layout as Layout, policy.hidden, scratch, network === true, proxy_port);
      return start_enclosure({
        argv: ["/usr/bin/env", "PATH=/usr/bin:/bin", "/bin/sh", "-c", `exec ${script}`],
        pipes: { host: pipes, in_sandbox: pipes },
        writable,
        env,
        shares_processes: true,
        explain: (output) => unavailable(`could not start sandbox-exec (${output}). Run it outside any other sandbox`),
      });
    },
  };
}

function pipes_of(scratch: Scratch): string {
  return join(scratch.root, "pipes");
}

/** Seatbelt judges paths where they are, so it reads everything but the places that hold people's files. */
export function seatbelt_script(
  layout: Layout,
  hidden: readonly string[],
  scratch: Scratch,
  open_network: boolean,
  proxy_port: number | undefined,
): string {
  const personal = [user_home(), "/Users", "/Volumes", "/tmp", tmpdir()].flatMap((path) => real_path_of(path) ?? []);
  const shown = layout.mounts.filter((mount) => mount.source === mount.path);
  const own = [scratch.temp, pipes_of(scratch)];
  return wrapCommandWithSandboxMacOS({
    command: "exec /bin/sh",
    binShell: "/bin/sh",
    needsNetworkRestriction: !open_network,
    httpProxyPort: proxy_port,
    // Go and others verify certificates through trustd, which can itself reach the network.
    enableWeakerNetworkIsolation: open_network,
    readConfig: {
      denyOnly: [],
      literalDenyOnly: [...personal, ...hidden, ...layout.hidden],
      literalAllowWithinDeny: [...shown.map((mount) => mount.path), ...own, scratch.shared],
    },
    writeConfig: {
      // This leaves out the library's own list, such as every .vscode, which packages ship. The policy names git's files.
      allowByDefault: true,
      allowOnly: DEVICES,
      literalAllowOnly: [...shown.filter((mount) => mount.writable).map((mount) => mount.path), ...own],
      denyWithinAllow: [],
      literalDenyWithinAllow: [
        ...shown.filter((mount) => layout.read_only.includes(mount.path)).map((mount) => mount.path),
        ...layout.hidden.filter((path) => !shown.some((mount) => mount.writable && mount.path.startsWith(`${path}/`))),
      ],
    },
  });
}
