import { type TrustRequest, trust_config } from "@downcity/agent/config";
import { is_within } from "@downcity/workspace";
import { is_downcity_error } from "@downcity/workspace/protocol";
import { CONFIG } from "./open.ts";

/**
 * Trusts what a command has just written at these paths, if nothing else is new. A package that came with a cloned
 * project, under a name that the config uses, is not ours to trust. Returns whether the config is now trusted.
 */
export async function trust_written(...paths: string[]): Promise<boolean> {
  const on_trust = ({ changes }: TrustRequest) =>
    changes.every(({ path, change }) => change === "removed" || paths.some((it) => is_within(it, path)));
  try {
    return Boolean(await trust_config({ ...CONFIG, on_trust }));
  } catch (error) {
    if (is_downcity_error(error, "CONFIG_UNTRUSTED")) return false;
    throw error;
  }
}
