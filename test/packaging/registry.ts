import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";

/** A registry on loopback. It records each request, refuses our names, and sends the rest on to the machine's own. */
export async function start_registry() {
  const upstream = execFileSync("npm", ["config", "get", "registry"], { encoding: "utf8", stdio: "pipe" }).trim();
  const requests = [];
  const server = createServer(({ url, headers }, response) => {
    const is_refused = /downcity/i.test(url);
    requests.push({ path: url, is_refused, client: headers["user-agent"] });
    if (is_refused) response.writeHead(404).end();
    else response.writeHead(307, { location: upstream.replace(/\/$/, "") + url }).end();
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return { url: `http://127.0.0.1:${server.address().port}`, requests };
}
