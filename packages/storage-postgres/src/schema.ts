import { DowncityError } from "@downcity/workspace/protocol";
import type pg from "pg";

/**
 * Each entry takes the schema up one version. Every change to a log is one statement, so a host that is paused or cut
 * off never leaves a row locked.
 */
const MIGRATIONS = [
  (s: string, channel: string) => `
create table ${s}.hosts (
  id bigint primary key,
  lease_time interval not null,
  renewed_at timestamptz not null,
  server_started_at timestamptz not null
);

-- A key has no length limit and an index entry has, so logs and folders are found by hash. key is JSON text.
create table ${s}.logs (
  id bigint generated always as identity primary key,
  hash text collate "C" not null unique,
  folder text collate "C" not null,
  key text not null,
  length bigint not null default 0,
  modified_at timestamptz not null default clock_timestamp(),
  host bigint,
  lease uuid
) with (fillfactor = 70);
create index on ${s}.logs (folder);
create index on ${s}.logs (host) where host is not null;

create table ${s}.records (
  log bigint not null,
  position bigint not null,
  operation uuid not null,
  record text not null,
  primary key (log, position)
);

-- A host that never got its answer sends the operation again; the receipt makes that harmless.
create table ${s}.receipts (operation uuid primary key, at timestamptz not null default now());
create index on ${s}.receipts (at);

create function ${s}.is_repeat(_operation uuid) returns boolean language plpgsql as $$
begin
  if random() < 0.01 then
    delete from ${s}.receipts where operation in
      (select operation from ${s}.receipts where at < now() - interval '1 day' limit 1000 for update skip locked);
  end if;
  insert into ${s}.receipts (operation) values (_operation) on conflict do nothing;
  return not found;
end $$;

-- A host holds the advisory lock of its id while it is connected, and renews its row while it runs. A restart of the
-- server drops every such lock, so each host then gets one lease time to come back.
create function ${s}.is_alive(_host bigint) returns boolean language sql as $$
  select coalesce((
    select case
      when server_started_at <> pg_postmaster_start_time()
        then clock_timestamp() < pg_postmaster_start_time() + lease_time
      else clock_timestamp() < renewed_at + lease_time and not pg_try_advisory_xact_lock_shared(id)
    end from ${s}.hosts where id = _host), false)
$$;

create function ${s}.lock_log(_hash text, _folder text, _key text) returns ${s}.logs language plpgsql as $$
declare _log ${s}.logs;
begin
  loop
    select * into _log from ${s}.logs where hash = _hash for update;
    if found then return _log; end if;
    insert into ${s}.logs (hash, folder, key) values (_hash, _folder, _key) on conflict do nothing;
    if found then perform pg_notify(${channel}, _hash); end if;
  end loop;
end $$;

create function ${s}.add_records(_log ${s}.logs, _operation uuid, _records text[]) returns void language plpgsql as $$
begin
  insert into ${s}.records
    select _log.id, _log.length + number - 1, _operation, record
    from unnest(_records) with ordinality as given (record, number);
  update ${s}.logs set length = _log.length + cardinality(_records), modified_at = clock_timestamp() where id = _log.id;
  perform pg_notify(${channel}, _log.hash);
end $$;

-- Records travel as lines, each ended by a line feed, which needs no escaping.
create function ${s}.split_lines(_lines text) returns text[] language sql immutable as $$
  select coalesce(parts[1 : cardinality(parts) - 1], '{}') from string_to_array(_lines, chr(10)) as parts
$$;

create function ${s}.take_lease(_hash text, _folder text, _key text, _host bigint, _lease uuid)
returns table (id bigint, length bigint) language plpgsql as $$
declare _log ${s}.logs := ${s}.lock_log(_hash, _folder, _key);
begin
  if _log.lease <> _lease and (_log.host = _host or ${s}.is_alive(_log.host)) then return; end if;
  update ${s}.logs set host = _host, lease = _lease where hash = _hash;
  -- A host that has just woken must not be given a lease that is already over.
  update ${s}.hosts h set renewed_at = clock_timestamp()
    where h.id = _host and renewed_at + lease_time / 2 < clock_timestamp();
  return query select _log.id, _log.length;
end $$;

-- The fence: a writer appends only while the log's row names its lease. Returns the leases that were refused.
create function ${s}.append_leased(
  _operation uuid, _logs bigint[], _leases uuid[], _offsets bigint[], _counts int[], _lines text
) returns setof uuid language plpgsql as $$
declare
  _records text[] := ${s}.split_lines(_lines);
  _first int := 1;
  _own text[];
  _log ${s}.logs;
begin
  for i in 1 .. cardinality(_logs) loop
    select * into _log from ${s}.logs where id = _logs[i] for update;
    if _log.lease = _leases[i] and _log.length = _offsets[i] then
      -- A slice would copy the whole batch for each writer.
      _own := '{}';
      for n in 1 .. _counts[i] loop _own[n] := _records[_first + n - 1]; end loop;
      perform ${s}.add_records(_log, _operation, _own);
    elsif not exists
      (select from ${s}.records where log = _logs[i] and position = _offsets[i] and operation = _operation) then
      return next _leases[i];
    end if;
    _first := _first + _counts[i];
  end loop;
end $$;

create function ${s}.write_log(_operation uuid, _hash text, _folder text, _key text, _lines text, _replace boolean)
returns void language plpgsql as $$
declare _log ${s}.logs;
begin
  if ${s}.is_repeat(_operation) then return; end if;
  _log := ${s}.lock_log(_hash, _folder, _key);
  if _log.lease is not null then
    if ${s}.is_alive(_log.host) then raise object_in_use; end if;
    update ${s}.logs set host = null, lease = null where id = _log.id;
  end if;
  if _replace then
    delete from ${s}.records where log = _log.id;
    _log.length := 0;
  end if;
  perform ${s}.add_records(_log, _operation, ${s}.split_lines(_lines));
end $$;

create function ${s}.move_log(_operation uuid, _from text, _hash text, _folder text, _key text)
returns void language plpgsql as $$
begin
  if ${s}.is_repeat(_operation) then return; end if;
  update ${s}.logs set hash = _hash, folder = _folder, key = _key where hash = _from;
  if not found then raise no_data_found; end if;
  if _from = _hash then raise unique_violation; end if;
  perform pg_notify(${channel}, _from), pg_notify(${channel}, _hash);
end $$;

create function ${s}.remove_log(_operation uuid, _hash text) returns void language plpgsql as $$
declare _id bigint;
begin
  if ${s}.is_repeat(_operation) then return; end if;
  delete from ${s}.logs where hash = _hash returning id into _id;
  if not found then return; end if;
  delete from ${s}.records where log = _id;
  perform pg_notify(${channel}, _hash);
end $$;`,
  (s: string) => `
-- A host lives while it renews its row. A closed connection proves nothing, as the host may be about to reconnect. After
-- a restart of the server, each host gets one lease time to come back.
create or replace function ${s}.is_alive(_host bigint) returns boolean language sql as $$
  select coalesce((
    select clock_timestamp() < lease_time
      + case when server_started_at = pg_postmaster_start_time() then renewed_at else pg_postmaster_start_time() end
    from ${s}.hosts where id = _host), false)
$$;`,
];

const UNDEFINED_TABLE = "42P01";

/** Brings the schema up to date. One that is up to date needs no right to create anything. */
export async function migrate(pool: pg.Pool, schema: string): Promise<void> {
  const version_now = async (): Promise<number> =>
    (await pool.query(`select coalesce(max(version), 0) as version from "${schema}".versions`)).rows[0].version;
  let version = await version_now().catch((error) => (error.code === UNDEFINED_TABLE ? 0 : Promise.reject(error)));
  if (version < MIGRATIONS.length) {
    await pool.query(migration_script(schema));
    version = await version_now();
  }
  if (version <= MIGRATIONS.length) return;
  throw new DowncityError(
    "STORAGE_SCHEMA_TOO_NEW",
    `The schema ${schema} is at version ${version}, and this host knows ${MIGRATIONS.length}. ` +
      "Upgrade @downcity/storage-postgres here.",
  );
}

/** One statement, under a lock, so hosts that start together take turns. The options allow only a plain schema name. */
function migration_script(schema: string): string {
  const s = `"${schema}"`;
  const steps = MIGRATIONS.map(
    (migration, index) => `
      if not exists (select from ${s}.versions where version = ${index + 1}) then
        execute $step$${migration(s, `'${schema}'`)}$step$;
        insert into ${s}.versions values (${index + 1});
      end if;`,
  );
  return `do $script$ begin
    if getdatabaseencoding() not in ('UTF8', 'SQL_ASCII') then
      raise 'the database is encoded in %, which cannot hold all text; use one in UTF8', getdatabaseencoding();
    end if;
    perform pg_advisory_xact_lock(hashtextextended('downcity migration of ${schema}', 0));
    if not exists (select from pg_namespace where nspname = '${schema}') then create schema ${s}; end if;
    create table if not exists ${s}.versions (version int primary key);
    ${steps.join("")}
  end $script$`;
}
