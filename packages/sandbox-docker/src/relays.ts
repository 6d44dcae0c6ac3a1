import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { copyFile, mkdir } from "node:fs/promises";
import { basename, join } from "node:path";
import { promisify } from "node:util";
import {
  find_program,
  find_socat,
  type Libraries,
  quote,
  type Relays,
  SHARED_PATH,
} from "@downcity/workspace/supervisor";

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

/** Few images have socat. The host's is copied to where commands can read it, with its libraries and their loader. */
export function container_relays(writable: readonly string[], shares_loopback: Relays["shares_loopback"]): Relays {
  const [socat, ldd] = [find_socat(writable), find_program("ldd", writable)];
  return {
    libraries,
    shares_loopback,
    async socat({ shared }) {
      if (!socat || !ldd) return undefined;
      // ldd fails for a program that needs no library.
      const { stdout } = await promisify(execFile)(ldd, [socat], { env: {} }).catch(() => ({ stdout: "" }));
      const needed = [...stdout.matchAll(/^\s*(?:(\S+) => )?(\/.*) \(0x/gm)].map(([, name, path = ""]) => ({
        name,
        path,
      }));
      const folder = join(shared, "socat");
      await mkdir(folder, { recursive: true });
      for (const { name, path } of [...needed, { name: "socat", path: socat }]) {
        const copy = join(folder, basename(name ?? path));
        if (!existsSync(copy)) await copyFile(path, copy);
      }
      const inside = `${SHARED_PATH}/socat`;
      const loader = needed.map(({ path }) => basename(path)).find((name) => name.startsWith("ld-"));
      return `${loader ? `${quote(`${inside}/${loader}`)} --library-path ${inside} ` : ""}${inside}/socat`;
    },
  };
}
