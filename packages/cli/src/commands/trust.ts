import { revoke_trust, type TrustRequest, trust_config } from "@downcity/agent/config";
import { CONFIG, type Flags } from "../host/open.ts";
import { note, print, print_json } from "../terminal/output.ts";
import { plain } from "../terminal/text.ts";
import { describe_trust } from "../view/trust.ts";

export default async function trust(_args: string[], flags: Flags & { revoke?: boolean }): Promise<void> {
  let changes: TrustRequest["changes"] = [];
  const on_trust = (request: TrustRequest) => {
    changes = request.changes;
    if (!flags.json) note(describe_trust(request));
    return true;
  };
  const config_path = flags.revoke ? revoke_trust(CONFIG) : await trust_config({ ...CONFIG, on_trust });
  if (flags.json) print_json({ config_path, trusted: !flags.revoke, changes });
  else print(`${flags.revoke ? "No longer trusted" : "Trusted"}: ${plain(config_path)}`);
}
