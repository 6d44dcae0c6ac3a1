import { hash } from "node:crypto";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { temp_folder } from "../support/index.ts";
import { create_projects, PROJECTS, placeholders } from "./format-1/layout.mjs";

/**
 * Puts the fixture's two projects and their home in a temp folder and, given a PostgreSQL server, its tables there.
 * `logs` holds the text of everything that is stored, by its path in format 1.
 */
export async function restore_format_1(database?) {
  const root = temp_folder();
  const home = join(root, "home");
  const storage = database ? "postgres" : "files";
  create_projects(root, storage);
  // The call that the kill cut off had left this line.
  for (const name of PROJECTS) writeFileSync(join(root, name, "ran.txt"), "hang\n");
  const read = (name) =>
    placeholders(root).reduce(
      (text, [placeholder, value]) => text.replaceAll(placeholder, value),
      readFileSync(join(import.meta.dirname, "format-1", name), "utf8"),
    );

  const logs = new Map();
  for (const entry of read(`${storage}-home.txt`).split(/^==> /m).slice(1)) {
    const [, name, text] = /^(.*)\n([\s\S]*)\n$/.exec(entry);
    mkdirSync(dirname(join(home, `${name}.`)), { recursive: true, mode: 0o700 });
    if (!name.endsWith("/")) writeFileSync(join(home, name), text, { mode: 0o600 });
    logs.set(unescape(name), text);
  }
  if (!database) return { root, home, logs };

  await database.query(`drop schema if exists downcity cascade; ${read("postgres.sql")}`);
  // Hosts that died on another run of the server would be given time to come back.
  await database.query("update downcity.hosts set server_started_at = pg_postmaster_start_time()");
  const rows = await database.query(`
    select id, key, (select string_agg(record || chr(10), '' order by position) from downcity.records where log = id) text
    from downcity.logs`);
  // A log is found by the hashes of its key, which may hold the default id.
  const hash_of = (key) => hash("sha256", JSON.stringify(key), "base64url");
  const updates = rows.map((row) => {
    const key = JSON.parse(row.key);
    logs.set(key.join("/"), row.text ?? "");
    return `update downcity.logs set hash = '${hash_of(key)}', folder = '${hash_of(key.slice(0, -1))}' where id = ${row.id}`;
  });
  await database.query(updates.join(";"));
  return { root, home, logs };
}
