import { execFile, execFileSync } from "node:child_process";
import { appendFileSync, chownSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import pg from "pg";
import { free_port } from "../../../../test/support/free-port.ts";

const VERSIONS = "/usr/lib/postgresql";
const PASSWORD = "open/sesame#1";

const bin = (existsSync(VERSIONS) ? readdirSync(VERSIONS) : [])
  .sort((one, other) => Number(other) - Number(one))
  .map((version) => join(VERSIONS, version, "bin"))
  .find((folder) => existsSync(join(folder, "initdb")));

/** Why a test that needs PostgreSQL cannot run here, if it cannot. */
export const missing_postgres = bin ? undefined : `needs PostgreSQL under ${VERSIONS}`;

/**
 * Starts a private server on loopback. `stop()` ends it and deletes its data. `halt()` and `start()` make an outage,
 * and `restart()` is both; their mode is "fast", or "immediate" for a crash.
 */
export async function start_postgres() {
  const folder = mkdtempSync(join(tmpdir(), "downcity-postgres-"));
  const data = join(folder, "data");
  // PostgreSQL refuses to run as root.
  const id = (flag) => Number(execFileSync("id", [flag, "postgres"], { encoding: "utf8" }));
  const user = process.getuid() === 0 ? { uid: id("-u"), gid: id("-g") } : undefined;
  if (user) chownSync(folder, user.uid, user.gid);
  const run = (program, ...args) => promisify(execFile)(join(bin, program), args, { cwd: folder, ...user });

  const port = await free_port();
  const url = `postgres://downcity:${encodeURIComponent(PASSWORD)}@127.0.0.1:${port}/postgres`;
  const start = () => run("pg_ctl", "start", "-D", data, "-l", join(folder, "log"));
  const halt = (mode = "fast") => run("pg_ctl", "stop", "-D", data, "-m", mode);
  const stop = async () => {
    if (existsSync(join(data, "postmaster.pid"))) await halt("immediate");
    rmSync(folder, { recursive: true, force: true });
  };
  const query = async (text, values = []) => {
    const client = new pg.Client(url);
    await client.connect();
    return client
      .query(text, values)
      .then(({ rows }) => rows)
      .finally(() => client.end());
  };

  try {
    writeFileSync(join(folder, "password"), PASSWORD, { mode: 0o644 });
    const flags = ["--username=downcity", "--pwfile=password", "--auth=scram-sha-256", "--encoding=UTF8"];
    await run("initdb", "-D", data, ...flags, "--no-locale", "--no-sync");
    appendFileSync(
      join(data, "postgresql.conf"),
      `listen_addresses = '127.0.0.1'\nport = ${port}\nunix_socket_directories = ''\ndynamic_shared_memory_type = mmap\n`,
    );
    await start();
  } catch (error) {
    await stop();
    throw error;
  }
  return { url, port, query, start, halt, stop, restart: (mode = "fast") => halt(mode).then(start) };
}
