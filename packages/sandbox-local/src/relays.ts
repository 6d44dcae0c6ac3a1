import { find_socat, type Libraries, quote, type Relays, real_path_of } from "@downcity/workspace/supervisor";

const libraries: Libraries = {
  proxy: () =>
    Promise.all([
      import("@anthropic-ai/sandbox-runtime/dist/sandbox/http-proxy.js"),
      import("@anthropic-ai/sandbox-runtime/dist/sandbox/parent-proxy.js"),
      import("@anthropic-ai/sandbox-runtime/dist/sandbox/domain-pattern.js"),
      import("@anthropic-ai/sandbox-runtime/dist/sandbox/resolved-address-guard.js"),
    ]),
  terminal: () => import("@xterm/headless"),
};

/** With the host's own socat, which commands see at its path. */
export function host_relays(writable: readonly string[], shares_loopback: Relays["shares_loopback"]): Relays {
  const found = find_socat(writable);
  return { libraries, shares_loopback, socat: async () => found && quote(real_path_of(found) ?? found) };
}
