import { once } from "node:events";
import { createServer } from "node:http";
import { Shell } from "@downcity/workspace";
import { beforeEach, onTestFinished, vi } from "vitest";
import { missing_programs } from "../../../test/support/index.ts";
import { calls, project, results_in } from "../../host/test/support/index.ts";
import { LocalSandbox } from "../src/index.ts";

export function needs(...programs) {
  const missing = missing_programs("bwrap", "socat", ...programs);
  beforeEach(({ skip }) => skip(Boolean(missing), missing));
}

/** A project whose Agents run commands in the local sandbox. */
export const confined = (files, options) =>
  project(files, { shell: new Shell({ sandbox: new LocalSandbox(options) }) });
export const sh = (cmd, more) => calls({ name: "shell_exec", input: { cmd, ...more } });
export const last_result = (model) => results_in(model.requests.at(-1)).at(-1).output.value;

/** Stands for the internet: the host's own proxy, on loopback, which answers for every name. */
export async function internet() {
  const reached = [];
  const server = createServer((request, response) => {
    reached.push(new URL(request.url).host);
    response.end(`page of ${reached.at(-1)}`);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  use_proxy(`http://127.0.0.1:${server.address().port}`);
  onTestFinished(() => server.close().closeAllConnections());
  return reached;
}

export function use_proxy(url) {
  for (const name of ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"]) vi.stubEnv(name, url);
  for (const name of ["NO_PROXY", "no_proxy"]) vi.stubEnv(name, undefined);
  onTestFinished(() => void vi.unstubAllEnvs());
}
