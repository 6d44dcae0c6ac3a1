import { BOOLEAN, check_options } from "@downcity/workspace/checks";
import { DowncityError } from "@downcity/workspace/protocol";
import { GRANT_RULES, type GrantOptions } from "@downcity/workspace/supervisor";

/** `true` is the host's whole network. A list holds names such as `example.com`, `*.example.com` or `localhost:3000`. */
export type Network = boolean | readonly string[];

export interface LocalSandboxOptions extends GrantOptions {
  /** Default: false, which is none. */
  network?: Network;
  /** `false` runs commands with all of the user's rights. Default: true. */
  confine?: boolean;
}

const DOMAIN = /^((\*\.[a-z\d_-]+\.)?[a-z\d_-]+(\.[a-z\d_-]+)*|\[[a-f\d:.]+\])(:[1-9]\d{0,4})?$/i;

export function check_local_options(options: LocalSandboxOptions): void {
  check_options("LocalSandbox", options, {
    network: {
      expected: 'true, false, or a list of domains such as ["example.com", "*.example.com", "localhost:3000"]',
      accepts: (value) =>
        typeof value === "boolean" ||
        (Array.isArray(value) && value.every((domain) => typeof domain === "string" && DOMAIN.test(domain))),
    },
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
