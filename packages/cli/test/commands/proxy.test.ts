// @module-tag slow
import { once } from "node:events";
import { createServer } from "node:http";
import { connect } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { config_files, project, provider_server } from "../support/index.ts";

/** A proxy that tunnels to the provider, whatever host it is asked for. */
async function proxy_to(provider) {
  const asked = [];
  const sockets = [];
  const server = createServer().on("connect", (request, client) => {
    asked.push(request.url);
    const upstream = connect(Number(new URL(provider.url).port), "127.0.0.1");
    sockets.push(client, upstream);
    for (const socket of sockets) socket.on("error", () => {});
    client.write("HTTP/1.1 200 OK\r\n\r\n");
    client.pipe(upstream).pipe(client);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy();
    server.close();
  });
  return { asked, address: `127.0.0.1:${server.address().port}` };
}

test("the command goes through HTTP_PROXY and HTTPS_PROXY, but for the hosts of NO_PROXY", async () => {
  const server = await provider_server(["Through.", "Direct."]);
  const { asked, address } = await proxy_to(server);
  const { host } = new URL(server.url);
  const { run, read, write } = project(config_files(server));
  const HTTP_PROXY = `http://${address}`;
  expect((await run(["run", "Hi"], { env: { HTTP_PROXY } })).stdout).toContain("Through.");
  expect((await run(["run", "Hi"], { env: { HTTP_PROXY, NO_PROXY: "127.0.0.1" } })).stdout).toContain("Direct.");
  expect(asked).toEqual([host]);

  // The provider speaks no TLS, so the tunnel is as far as this gets.
  const config = JSON.parse(read("downcity.config.json").replace("http://", "https://"));
  config.agents.main.max_retries = 0;
  write("downcity.config.json", JSON.stringify(config));
  expect((await run(["run", "Hi"], { env: { https_proxy: address } })).code).toBe(1);
  expect(asked).toEqual([host, host]);
  const { stderr } = await run(["run", "Hi"], { env: { HTTPS_PROXY: "http://user:secret@[" } });
  expect(stderr).toContain("HTTPS_PROXY is not an address");
  expect(stderr).not.toContain("secret");
});
