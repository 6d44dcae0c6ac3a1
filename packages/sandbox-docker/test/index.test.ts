// @module-tag slow
import { createHash } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { gzipSync } from "node:zlib";
import { Shell } from "@downcity/workspace";
import { afterAll, beforeAll, beforeEach, describe, expect, test } from "vitest";
import { fetch_command, start_trial, until } from "../../workspace/test/support/shell.ts";
import docker_sandbox, { DockerSandbox } from "../src/index.ts";
import { engine_problem, start_engine, TEST_IMAGE } from "./support/engine.ts";

const trial_with = (options = {}) => start_trial(() => new DockerSandbox({ image: TEST_IMAGE, ...options }));

test.each([
  [undefined, /`image` must be .*but it is undefined/],
  [{ image: "node 24" }, /`image`.*"node 24"/],
  [{ image: "x", network: "example.com" }, /`network`.*a list of domains/],
  [{ image: "x", memory_mb: "1g" }, /`memory_mb`.*"1g"/],
  [{ image: "x", docker_network: "bridge" }, /`network` must be true when `docker_network`/],
  [{ image: "x", confine: false }, /no option `confine`/],
])("refuses the options %j", (options, message) => {
  expect(() => docker_sandbox(options)).toThrow(message);
});

test("says what to do when there is no engine", async () => {
  const trial = trial_with();
  trial.set_host_variable("DOCKER_HOST", `unix://${trial.path("../none.sock")}`);
  await expect((await trial.enter()).exec("true")).rejects.toMatchObject({
    code: "SANDBOX_UNAVAILABLE",
    message: expect.stringMatching(/none\.sock.*Start Docker/),
  });
});

describe("on an engine", () => {
  const problem = engine_problem();
  let engine;
  beforeAll(async () => {
    if (problem) return;
    engine = await start_engine();
    process.env.DOCKER_HOST = engine.host;
  });
  beforeEach((context) => void (problem && context.skip(problem)));
  afterAll(() => engine?.stop());

  const containers = () => engine.docker.listContainers({ all: true });
  const the_container = async () => {
    const [only, ...others] = await containers();
    expect(others).toEqual([]);
    return engine.docker.getContainer(only.Id);
  };

  test("starts one locked-down container on first use, and has removed it once closed", async () => {
    const shell = await trial_with().enter({ env: { TOKEN: "for-commands-only" } });
    expect(await containers()).toEqual([]);
    const [status] = await Promise.all([shell.ok("cat /proc/self/status"), shell.ok("true")]);
    expect(status).toMatch(/CapBnd:\s+0+\n[\s\S]*NoNewPrivs:\s+1/);
    expect(await shell.ok("ls /sys/class/net")).toBe("lo\n");
    expect((await shell.exec("touch /bin/planted")).exit_code).not.toBe(0);
    const details = await (await the_container()).inspect();
    expect(details.HostConfig).toMatchObject({ Init: true, Memory: 4096 * 2 ** 20, PidsLimit: 1024 });
    expect(JSON.stringify(details)).not.toContain("for-commands-only");
    await shell.close();
    expect(await containers()).toEqual([]);
  });

  test("a server started by a session or in the background answers the next command", async () => {
    const trial = trial_with();
    trial.write({ "index.html": "served" });
    const shell = await trial.enter();
    await shell.session({ action: "start", cmd: "httpd -f -p 127.0.0.1:8001", wait_ms: 0 });
    await shell.ok("httpd -f -p 127.0.0.1:8002 &");
    for (const port of [8001, 8002]) {
      const fetch = fetch_command(`http://127.0.0.1:${port}/`);
      await until("it answers", async () => (await shell.exec(fetch)).stdout === "served");
    }
  });

  test("holds commands to its limits of memory and processes, and goes on", async () => {
    const shell = await trial_with({ memory_mb: 32, max_processes: 40 }).enter();
    expect((await shell.exec("dd if=/dev/zero of=/dev/null bs=200M count=1")).exit_code).toBe(137);
    const { stderr } = await shell.exec("for i in $(seq 100); do sleep 1 & done");
    expect(stderr).toMatch(/can't fork/);
    await until(
      "it runs commands again",
      async () => (await shell.exec("echo ok").catch(() => ({}))).stdout === "ok\n",
    );
  });

  test.each([
    ["its container is killed", async () => (await the_container()).kill()],
    ["the engine restarts", () => engine.halt().then(engine.launch)],
  ])("fails the running command and recovers when %s", async (_, disturb) => {
    const trial = trial_with();
    const shell = await trial.enter();
    const running = shell.exec("echo once >> ran; sleep 300").catch((error) => error);
    await until("the command runs", () => trial.read("ran"));
    await disturb();
    expect(await running).toMatchObject({ code: "SANDBOX_LOST" });
    expect(await shell.ok("cat ran")).toBe("once\n");
    await until("only the new container is left", async () => (await containers()).length === 1);
    await disturb();
    expect(await shell.ok("echo recovered")).toBe("recovered\n");
  });

  test("refuses while the engine is down, and works once it is back", async () => {
    const shell = await trial_with().enter();
    await shell.ok("true");
    await engine.halt();
    await expect(shell.exec("true")).rejects.toMatchObject({ code: "SANDBOX_UNAVAILABLE" });
    await engine.launch();
    expect(await shell.ok("echo back")).toBe("back\n");
  });

  test("explains an image that has no shell, and leaves no container", async () => {
    const trial = trial_with({ image: "downcity-test:empty" });
    trial.write({ "empty.tar": "\0".repeat(1024) });
    const stream = await engine.docker.importImage(trial.path("empty.tar"), { repo: "downcity-test", tag: "empty" });
    await once(stream.resume(), "end");
    await expect((await trial.enter()).exec("true")).rejects.toThrow(
      /could not run a shell.*has sh, cat, grep and sleep/s,
    );
    expect(await containers()).toEqual([]);
  });

  test("pulls a missing image with progress, and says why when it cannot", async () => {
    const trial = trial_with();
    // Trailing padding gives the layer a digest that the engine does not hold yet.
    const layer = Buffer.concat([readFileSync(engine.layer), Buffer.alloc(512)]);
    // The engine reports only its latest state, so a download that ends at once may never be reported.
    const reported = Promise.withResolvers();
    const registry = await serve_image(trial, layer, reported.promise);
    const enter = (name, on_progress?) =>
      trial.enter({ shell: new Shell({ sandbox: new DockerSandbox({ image: `${registry}/${name}` }), on_progress }) });
    const progress = [];
    const shell = await enter("good:1", (message) => {
      progress.push(message);
      if (message.includes("so far")) reported.resolve();
    });
    expect(await shell.ok("echo pulled")).toBe("pulled\n");
    expect(progress.join("\n")).toMatch(/^Pulling \S+good:1\n.*MB so far\n[\s\S]*Pulled \S+good:1$/);
    await expect((await enter("absent:1")).exec("true")).rejects.toMatchObject({ code: "IMAGE_PULL_FAILED" });
  });
});

/** A registry on loopback that holds one image, good:1. The last byte of its layer comes once `release` resolves. */
async function serve_image(trial, layer, release) {
  const digest = (bytes) => `sha256:${createHash("sha256").update(bytes).digest("hex")}`;
  const blobs = new Map();
  const blob = (type, bytes) => {
    blobs.set(digest(bytes), bytes);
    return { mediaType: `application/vnd.docker.${type}`, size: bytes.length, digest: digest(bytes) };
  };
  const architecture = process.arch === "x64" ? "amd64" : process.arch;
  const config = { architecture, os: "linux", config: {}, rootfs: { type: "layers", diff_ids: [digest(layer)] } };
  const mediaType = "application/vnd.docker.distribution.manifest.v2+json";
  const packed = gzipSync(layer);
  const manifest = JSON.stringify({
    schemaVersion: 2,
    mediaType,
    config: blob("container.image.v1+json", Buffer.from(JSON.stringify(config))),
    layers: [blob("image.rootfs.diff.tar.gzip", packed)],
  });
  const server = createServer(({ url }, response) => {
    const body =
      url === "/v2/" ? "{}" : url.startsWith("/v2/good/manifests/") ? manifest : blobs.get(url.split("/").at(-1));
    response.writeHead(body ? 200 : 404, { "content-type": mediaType, "content-length": body?.length ?? 0 });
    if (body !== packed) return response.end(body);
    response.write(packed.subarray(0, -1));
    release.then(() => response.end(packed.subarray(-1)));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  trial.defer(() => server.close().closeAllConnections());
  return `127.0.0.1:${server.address().port}`;
}
