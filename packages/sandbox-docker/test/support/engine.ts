import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import {
  chmodSync,
  copyFileSync,
  mkdirSync,
  mkdtempSync,
  openSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import Docker from "dockerode";

/** Holds busybox and nothing else. */
export const TEST_IMAGE = "downcity-test:busybox";

/** Also holds this machine's git, laid out as on Debian. `add_git_image` makes it. */
export const GIT_IMAGE = "downcity-test:git";

const PATH = `${process.env.PATH}:/usr/sbin:/sbin`;

function locate(program) {
  return spawnSync("sh", ["-c", 'command -v "$0"', program], { env: { PATH }, encoding: "utf8" }).stdout.trim();
}

/** Why a private engine cannot run here, if it cannot. */
export function engine_problem() {
  const missing = ["dockerd", "containerd", "busybox"].filter((program) => !locate(program));
  if (missing.length > 0) return `needs ${missing.join(" and ")}`;
  return process.getuid?.() === 0 ? undefined : "needs root, to start a private Docker engine";
}

/**
 * Starts a Docker engine that shares nothing with any other, touches no network setting, and holds `TEST_IMAGE`.
 * Point `DOCKER_HOST` at `host`, and call `stop` afterwards. Members of `group` may use it too.
 */
export async function start_engine({ group = 0 } = {}) {
  // Short, because the paths of its sockets may not pass about 100 bytes.
  const root = realpathSync(mkdtempSync(join(tmpdir(), "dce-")));
  chmodSync(root, 0o755);
  const socket = join(root, "docker.sock");
  const docker = new Docker({ socketPath: socket, host: undefined, protocol: "http" });
  writeFileSync(join(root, "daemon.json"), JSON.stringify({ "deprecated-key-path": join(root, "key.json") }));
  const args = [
    ...["--host", `unix://${socket}`, "--group", String(group), "--config-file", join(root, "daemon.json")],
    ...["--data-root", join(root, "data"), "--exec-root", join(root, "run"), "--pidfile", join(root, "pid")],
    ...["--bridge", "none", "--iptables=false", "--ip-forward=false", "--ip-masq=false", "--shutdown-timeout", "1"],
  ];
  let daemon;
  const halt = async () => {
    if (daemon.exitCode !== null || daemon.signalCode !== null) return;
    daemon.kill("SIGTERM");
    await once(daemon, "exit");
  };
  const launch = async () => {
    const log = openSync(join(root, "log"), "a");
    daemon = spawn(locate("dockerd"), args, { env: { PATH }, stdio: ["ignore", log, log] });
    while (!(await docker.ping().catch(() => false))) {
      if (daemon.exitCode !== null) throw new Error(`dockerd did not start:\n${readFileSync(join(root, "log"))}`);
      await sleep(50);
    }
  };
  const on_exit = () => daemon.kill("SIGTERM");
  const stop = async () => {
    process.off("exit", on_exit);
    await halt();
    // The engine leaves the host's network namespace mounted in its folder.
    spawnSync("umount", [join(root, "run/netns/default")]);
    rmSync(root, { recursive: true, force: true });
  };
  process.on("exit", on_exit);
  const layer = busybox_layer(root);
  try {
    await launch();
    const [repo, tag] = TEST_IMAGE.split(":");
    await once((await docker.importImage(layer, { repo, tag })).resume(), "end");
  } catch (error) {
    await stop();
    throw error;
  }
  const add_git_image = async () => {
    const [repo, tag] = GIT_IMAGE.split(":");
    await once((await docker.importImage(git_layer(root), { repo, tag })).resume(), "end");
  };
  return { host: `unix://${socket}`, add_git_image, docker, layer, halt, launch, stop };
}

/** The path of a tar file that holds a root file system. */
function busybox_layer(root) {
  const bin = join(root, "image/bin");
  mkdirSync(bin, { recursive: true });
  copyFileSync(locate("busybox"), join(bin, "busybox"));
  const applets = execFileSync(join(bin, "busybox"), ["--list"], { encoding: "utf8" }).trim().split("\n");
  for (const applet of applets) if (applet !== "busybox") symlinkSync("busybox", join(bin, applet));
  execFileSync("tar", ["-cf", join(root, "layer.tar"), "-C", join(root, "image"), "bin"]);
  return join(root, "layer.tar");
}

/** The busybox layer, with git and the libraries that it loads. It has no git-lfs. */
function git_layer(root) {
  const [image, git] = [join(root, "image"), locate("git")];
  const libraries = execFileSync("ldd", [git], { encoding: "utf8" }).match(/\/\S+/g);
  const copies = [...libraries.map((path) => [path, path]), [git, "/usr/bin/git"], [git, "/usr/lib/git-core/git"]];
  for (const [from, to] of copies) {
    mkdirSync(dirname(join(image, to)), { recursive: true });
    copyFileSync(from, join(image, to));
  }
  execFileSync("tar", ["-cf", join(root, "git.tar"), "-C", image, "."]);
  return join(root, "git.tar");
}
