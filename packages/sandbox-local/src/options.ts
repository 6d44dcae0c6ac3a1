import { BOOLEAN, check_options } from "@downcity/workspace/checks";
import { DowncityError } from "@downcity/workspace/protocol";
import { GRANT_RULES, type GrantOptions, NETWORK_RULE, type Network } from "@downcity/workspace/supervisor";

export interface LocalSandboxOptions extends GrantOptions {
  /**
   * What commands reach unasked: `true` for the host's whole network, or a list of domains. The user is asked about any
   * other domain, unless it is `false`. Default: an empty list.
   */
  network?: Network;
  /** `false` runs commands with all of the user's rights. Default: true. */
  confine?: boolean;
}

export function check_local_options(options: LocalSandboxOptions): void {
  check_options("LocalSandbox", options, {
    network: NETWORK_RULE,
    ...GRANT_RULES,
    confine: BOOLEAN,
  });
  if (options.confine !== false) return;
  const limits = ["network", "read_paths", "write_paths"] as const;
  const limit = limits.find((name) => options[name] !== undefined && options[name] !== true);
  if (limit) {
    const message = `LocalSandbox cannot honour "${limit}" with confine: false, which limits nothing. Remove one of them.`;
    throw new DowncityError("INVALID_OPTION", message);
  }
}

/** `problem` ends with its own remedy, to which the other sandboxes are added. */
export function unavailable(problem: string): DowncityError {
  return new DowncityError(
    "SANDBOX_UNAVAILABLE",
    `LocalSandbox ${problem}, or use @downcity/sandbox-vm, which needs nothing installed.`,
  );
}
