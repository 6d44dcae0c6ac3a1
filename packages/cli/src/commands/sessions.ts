import type { AgentSessions } from "@downcity/agent";
import type { Host } from "@downcity/agent/config";
import type { SessionSummary, Shown } from "@downcity/plugin-api";
import { is_downcity_error, type WorkspaceLike } from "@downcity/workspace/protocol";
import { type Flags, open_for_command } from "../host/open.ts";
import { note, print, print_json } from "../terminal/output.ts";
import { counted, one_line, plain, safe_json, table } from "../terminal/text.ts";
import { describe_message } from "../view/messages.ts";
import { describe_question } from "../view/questions.ts";
import { describe_shown, with_shown } from "../view/shown.ts";
import { describe_approval } from "../view/tools.ts";
import { type Exported, print_family, read_families } from "./export-lines.ts";

interface SessionFlags extends Flags {
  limit?: number;
  cursor?: string;
  archived?: boolean;
  search?: string;
  at?: string;
}

type Work = (
  sessions: AgentSessions,
  here: { workspace: WorkspaceLike },
  args: string[],
  flags: SessionFlags,
) => Promise<number | void>;

type Listed = SessionSummary & { children?: Listed[] };

/** Reading history starts no plugin and no sandbox, so it works while one of them is broken. */
const open_bare = (flags: Flags) => open_for_command(flags, { bare: true });

const with_sessions = (work: Work) => async (args: string[], flags: SessionFlags) => {
  await using host = await open_bare(flags);
  const { agent, workspace } = host.agent();
  return await work(agent.sessions, { workspace }, args, flags);
};

export async function list(_args: string[], flags: SessionFlags): Promise<void> {
  const { limit, cursor, archived, search } = flags;
  await using host = await open_bare(flags);
  const { agent, workspace } = host.agent();
  const page = await (flags.group === undefined
    ? agent.sessions.list({ workspace, limit, cursor, archived, search })
    : host.group(flags.group).group.sessions.list({ workspace, limit, cursor, archived, search }));
  const time = (at: number) => new Date(at).toLocaleString("sv").slice(0, 16);
  const with_children = async (items: SessionSummary[]): Promise<Listed[]> => {
    const listed = [];
    for (const item of items) {
      // A session that cannot be read is still listed, so that it can be removed.
      const found = await agent.sessions.list({ workspace, parent: item.id, limit: Infinity }).catch(() => undefined);
      listed.push(found?.items.length ? { ...item, children: await with_children(found.items) } : item);
    }
    return listed;
  };
  const rows_of = (items: Listed[], indent = ""): string[][] =>
    items.flatMap(({ id, updated_at, title, children = [] }) => [
      [indent + one_line(id, 200), time(updated_at), one_line(title, 60)],
      ...rows_of(children, `${indent}  `),
    ]);
  const items = flags.group === undefined ? await with_children(page.items) : page.items;
  const rows = rows_of(items);
  if (flags.json) print_json({ ...page, items });
  else if (rows.length === 0) note("No sessions.");
  else print(table(rows));
  if (page.next_cursor && !flags.json) note(`There are more: add --cursor ${safe_json(page.next_cursor)}`);
}

export async function show([id = ""]: string[], flags: SessionFlags): Promise<void> {
  await using host = await open_bare(flags);
  const { agent, workspace } = host.agent();
  const session = await (flags.group === undefined
    ? agent.sessions.get(id, { workspace })
    : host.group(flags.group).group.sessions.get(id, { workspace, resume: false }));
  const [messages, approvals] = [await session.messages(), await session.approvals()];
  const [questions, shown] = [await session.questions(), await session.shown()];
  if (flags.json) return print_json({ id, messages, approvals, questions, shown });
  for (const item of with_shown<(typeof messages)[number], Shown>(messages, 0, shown)) {
    if ("message" in item) print(`${describe_message(item.message)}\n\n`);
    else note(describe_shown(item.shown).join("\n"));
  }
  for (const question of questions) note(describe_question(question).join("\n"));
  for (const approval of approvals) note(describe_approval(approval).join("\n"));
}

export const fork = with_sessions(async (sessions, here, [id = ""], { at, json }) => {
  const copy = await (await sessions.get(id, here)).fork({ message_id: at });
  if (json) print_json({ id: copy.id });
  else print(copy.id);
});

const change = (verb: "archive" | "restore" | "remove") =>
  with_sessions(async (sessions, here, ids, { json }) => {
    for (const id of ids) {
      await sessions[verb](id, here);
      if (!json) note(plain(`${id}: ${verb}d`));
    }
    if (json) print_json({ [`${verb}d`]: ids });
  });

export const archive = change("archive");
export const restore = change("restore");
export const remove = change("remove");

/** The oldest comes first, so that an import keeps the order. */
export async function export_sessions(ids: string[], flags: Flags): Promise<void> {
  await using host = await open_bare(flags);
  const { sessions, archive, here } = sessions_of(host, flags);
  const all = { ...here, limit: Infinity };
  const ids_of = (page?: { items: { id: string }[] }) => page?.items.map(({ id }) => id).reverse() ?? [];
  const archived = new Set(ids_of(await archive?.list({ ...all, archived: true })));
  const chosen = ids.length > 0 ? ids : [...archived, ...ids_of(await sessions.list(all))];
  const descendants = async (parent: string): Promise<Omit<Exported, "records">[]> => {
    const found = [];
    for (const archived of [true, false])
      for (const id of ids_of(await archive?.list({ ...all, parent, archived })))
        found.push({ id, archived }, ...(await descendants(id)));
    return found;
  };
  const families = new Map<string, Omit<Exported, "records">[]>();
  for (const id of chosen) families.set(id, await descendants(id));
  // A child that is named beside its parent goes with the parent, or an import would make it a session of its own.
  for (const child of [...families.values()].flat()) families.delete(child.id);
  async function* records_of(id: string) {
    yield* archive?.export_stream(id, here) ?? (await sessions.export(id, here));
  }
  for (const [id, family] of families) {
    const members = [{ id, archived: archived.has(id) }, ...family];
    await print_family(members.map((each) => ({ ...each, records: records_of(each.id) })));
  }
  note(`Exported ${counted(families.size + [...families.values()].flat().length, "session")}.`);
}

/** A session that is here already is left as it is, so an import that was cut short can be run again. */
export async function import_sessions([file = "-"]: string[], flags: Flags): Promise<void> {
  await using host = await open_bare(flags);
  const { sessions, archive, here } = sessions_of(host, flags);
  const result = { imported: [] as string[], existing: [] as string[] };
  for await (const family of read_families(file)) {
    // A child is imported as a child only while its parent is not archived.
    const to_archive = [];
    for (const { id, archived, records } of family) {
      try {
        const session = await (archive?.import(records, here) ?? sessions.import(await Array.fromAsync(records), here));
        await session.close();
        if (archived) to_archive.push(session.id);
        result.imported.push(session.id);
      } catch (error) {
        if (!is_downcity_error(error, "SESSION_EXISTS")) throw error;
        result.existing.push(id);
        note(plain(`${id} is here already, and was left as it is.`));
      }
    }
    for (const id of to_archive.reverse()) await archive?.archive(id, here);
  }
  if (flags.json) print_json(result);
  else note(`Imported ${counted(result.imported.length, "session")}.`);
}

/** Only an agent has an archive. */
function sessions_of(host: Host, { group }: Flags) {
  const { agent, workspace } = host.agent();
  if (group === undefined) return { sessions: agent.sessions, archive: agent.sessions, here: { workspace } };
  return { sessions: host.group(group).group.sessions, here: { workspace } };
}
