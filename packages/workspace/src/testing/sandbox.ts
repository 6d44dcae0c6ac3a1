import { check_commands } from "./sandbox/commands.ts";
import { check_confinement } from "./sandbox/confinement.ts";
import { check_connections } from "./sandbox/connections.ts";
import { check_contract } from "./sandbox/contract.ts";
import { check_endings } from "./sandbox/endings.ts";
import { type SandboxFactory, type Suite, Trial } from "./sandbox/harness.ts";
import { check_input } from "./sandbox/input.ts";
import { check_ports } from "./sandbox/ports.ts";
import { check_protection } from "./sandbox/protection.ts";
import { check_read_only } from "./sandbox/read-only.ts";
import { check_sessions } from "./sandbox/sessions.ts";
import { check_terminal } from "./sandbox/terminal.ts";
import { check_widening } from "./sandbox/widening.ts";

export interface SandboxConformanceOptions {
  /** The URL of a module whose default export is the sandbox's factory. Some checks load it in another process. */
  module: string | URL;
  /** For the factory. They must be JSON, and widen nothing. */
  options?: Record<string, unknown>;
  /**
   * False leaves out the checks of confinement and protected files, for a sandbox that promises neither. Default: true.
   */
  confined?: boolean;
}

/**
 * Registers, with any runner's `test`, the checks that every sandbox must pass. A check is registered only if the
 * sandbox's capabilities cover it. Await it at the top of a test file.
 *
 * The options `network`, `read_paths` and `write_paths` must each work or be refused. The checks use their own temp
 * folders and servers on loopback. The check of ports needs `node`, `python3` or BusyBox in the sandbox.
 */
export async function sandbox_conformance(
  test: (name: string, run: () => Promise<void>) => unknown,
  { module, options = {}, confined = true }: SandboxConformanceOptions,
): Promise<void> {
  const url = String(module);
  const factory: SandboxFactory = (await import(url)).default;
  const { capabilities } = await factory(options);
  const check: Suite["check"] = (name, run) =>
    test(name, async () => {
      const trial = new Trial(() => factory(options));
      await run(trial).finally(() => trial.clean_up());
    });
  const check_shell: Suite["check_shell"] = (name, run) =>
    check(name, async (trial) => run(await trial.enter(), trial));
  const suite = { module: url, factory, options, capabilities, check, check_shell };
  check_contract(suite);
  check_commands(suite);
  check_endings(suite, confined);
  if (capabilities.sessions) check_sessions(suite);
  if (capabilities.input) check_input(suite);
  if (capabilities.terminal) check_terminal(suite);
  if (capabilities.ports) check_ports(suite);
  if (capabilities.connections === "ask") check_connections(suite);
  if (capabilities.widening) check_widening(suite);
  check_read_only(suite);
  if (!confined) return;
  check_confinement(suite);
  check_protection(suite);
}
