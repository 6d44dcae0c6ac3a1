import { find_config, type Host } from "@downcity/agent/config";
import { is_downcity_error, message_of } from "@downcity/workspace/protocol";
import { type Flags, open_host } from "../host/open.ts";
import { type Probe, probe, probe_shipped, SANDBOXES } from "../host/probe.ts";
import { NO_KEY } from "../host/starter.ts";
import { print, print_json } from "../terminal/output.ts";
import { plain } from "../terminal/text.ts";

interface Check extends Probe {
  name: string;
  /** A sandbox that the config does not use may fail with no harm done. */
  required: boolean;
}

type Report = (name: string, result: Probe, required?: boolean) => void;

export default async function doctor(_args: string[], flags: Flags & { image: string }): Promise<number> {
  const checks: Check[] = [];
  const report: Report = (name, { ok, detail }, required = true) => {
    checks.push({ name, ok, required, detail });
    if (!flags.json) print(plain(`${ok ? "ok  " : required ? "FAIL" : "no  "}  ${name.padEnd(18)}  ${detail}`));
  };
  report("node", { ok: true, detail: process.version });
  const configured = await check_config(flags, report);
  for (const name of SANDBOXES) {
    if (name !== configured) report(`sandbox ${name}`, await probe_shipped(name, flags.image), false);
  }
  const success = checks.every(({ ok, required }) => ok || !required);
  if (flags.json) print_json({ success, checks });
  return success ? 0 : 1;
}

/** Returns the name of the sandbox that it tried. */
async function check_config(flags: Flags, report: Report): Promise<string | undefined> {
  let loaded: Host;
  try {
    loaded = await open_host(flags, { run_jobs: false, interactive: false });
  } catch (error) {
    return void report("config", { ok: false, detail: message_of(error) }, !is_downcity_error(error, "NO_PROJECT"));
  }
  await using host = loaded;
  report("config", {
    ok: true,
    detail: find_config(process.cwd()) ?? `none, so the defaults serve ${host.agent().workspace.path}`,
  });
  report("storage", await attempt(() => try_storage(host)));
  for (const [id, { agent, workspace }] of host.agents) {
    report(`agent ${id}`, await attempt(async () => `${(await agent.list_tools({ workspace })).length} tools`));
  }
  for (const [id, { model_name, check_model }] of [...host.agents, ...host.groups]) {
    if (!model_name) continue;
    report(`model of ${id}`, await attempt(() => check_model().then(() => `${model_name} (not called)`)));
  }
  if (!find_config(process.cwd()) && !host.agent().model_name) report("model", { ok: false, detail: NO_KEY });
  const sandbox = host.agent().workspace.shell?.sandbox;
  if (sandbox) report(`sandbox ${sandbox.name}`, await probe(async () => sandbox));
  if (sandbox?.capabilities.widening && !sandbox.capabilities.terminal) {
    const detail = "Without it commands get no terminal, open no port, and cannot ask for a domain.";
    report("socat", { ok: false, detail }, false);
  }
  return sandbox?.name;
}

async function try_storage({ storage }: Host): Promise<string> {
  const scope = storage.scope(["doctor"]);
  const key = [`${crypto.randomUUID()}.jsonl`];
  await scope.append(key, ["{}"]);
  await scope.remove(key);
  return `wrote a record${storage.local_root && !storage.shared ? ` in ${storage.local_root}` : ""}`;
}

function attempt(check: () => Promise<string>): Promise<Probe> {
  return check().then(
    (detail) => ({ ok: true, detail }),
    (error) => ({ ok: false, detail: message_of(error) }),
  );
}
