import { Archive, Plus, Search } from "lucide-react";
import { type ReactNode, useState } from "react";
import { GroupSettings } from "../group/settings.tsx";
import { chat_with, link, link_to, type Place } from "../state/address.ts";
import { type Entry, name_of, useServer } from "../state/directory.ts";
import { show_dialog } from "../ui/dialog.tsx";
import { listed, when } from "../ui/format.ts";
import { Avatar, Button, IconButton, Notice, Spinner } from "../ui/parts.tsx";
import { NewWork } from "./new-work.tsx";
import { useSearch } from "./search.ts";

interface ListProps {
  open: Place | undefined;
  unread: Record<string, number>;
}

export function Badge({ count = 0, dot = false }: { count?: number | undefined; dot?: boolean }) {
  if (count === 0) return null;
  return (
    <span className="badge" data-dot={dot || undefined}>
      {!dot && (count > 99 ? "99+" : count)}
      <span className="unseen"> unread</span>
    </span>
  );
}

function Item({
  place,
  title,
  detail,
  open,
  unread,
}: ListProps & { place: Place; title: string; detail: string | undefined }) {
  const { info, activity } = useServer();
  const key = link_to(place);
  const { status = "idle", approvals = 0, questions = 0 } = activity[key] ?? {};
  const need = approvals > 0 ? "Needs approval" : questions > 0 && "Needs an answer";
  return (
    <li>
      <a className="item" href={key} aria-current={open && link_to(open) === key ? "page" : undefined}>
        <Avatar id={place.owner} name={name_of(info, place.kind, place.owner)} group={place.kind === "group"} />
        <span className="titles">
          <b>{title}</b> {need ? <small data-tone="warning">{need}</small> : <small>{detail}</small>}
        </span>
        {status !== "idle" && !need && <Spinner />}
        <Badge count={unread[key]} dot={place.kind === "agent"} />
      </a>
    </li>
  );
}

function Section({
  title,
  add,
  none,
  children,
}: {
  title: string;
  add?: { label: string; dialog: ReactNode } | undefined;
  none: string;
  children: ReactNode[];
}) {
  return (
    <section aria-label={title}>
      <div className="section-head">
        <h2>{title}</h2>
        {add && <IconButton icon={Plus} label={add.label} onClick={() => show_dialog(add.dialog)} />}
      </div>
      {children.length > 0 ? <ul>{children}</ul> : <p className="none">{none}</p>}
    </section>
  );
}

export function ChatList(props: ListProps) {
  const { info, activity } = useServer();
  return (
    <>
      <Section title="Agents" none="The config names no Agent.">
        {info.agents.map(({ id, name, description, model }) => (
          <Item key={id} {...props} place={chat_with("agent", id)} title={name} detail={description ?? model} />
        ))}
      </Section>
      <Section
        title="Groups"
        none="No Groups yet."
        add={info.manages_groups ? { label: "New Group", dialog: <GroupSettings /> } : undefined}
      >
        {info.groups.map(({ id, name, members, problem }) => {
          const place = chat_with("group", id);
          const last = activity[link_to(place)]?.last_message?.text.slice(0, 100);
          const detail = problem
            ? "Needs new settings"
            : last || listed(members.map((member) => name_of(info, "agent", member)));
          return <Item key={id} {...props} place={place} title={name} detail={detail} />;
        })}
      </Section>
    </>
  );
}

const UNTITLED = { agent: "New session", group: "New group chat" };

export function WorkList(props: ListProps) {
  const server = useServer();
  const { info, directory } = server;
  const [typed, set_typed] = useState("");
  const { found, error, show_more } = useSearch(typed);
  const { entries, has_more, gap = error } = found ?? server;
  const items = (some: Entry[]) =>
    some.map(({ place, title, updated_at }) => (
      <Item
        key={link_to(place)}
        {...props}
        place={place}
        title={title || UNTITLED[place.kind]}
        detail={`${name_of(info, place.kind, place.owner)} · ${when(updated_at)}`}
      />
    ));
  const in_work = (kind: Place["kind"]) =>
    items(entries.filter(({ place }) => place.section === "work" && place.kind === kind));
  return (
    <>
      <label className="search">
        <Search />
        <input
          type="search"
          aria-label="Search titles"
          placeholder="Search titles"
          dir="auto"
          maxLength={200}
          value={typed}
          onChange={(event) => set_typed(event.target.value)}
        />
      </label>
      {found ? (
        <>
          <Section
            title="Found"
            none={found.archived.length > 0 ? "Only in the archive." : "No title has these words."}
          >
            {items(entries)}
          </Section>
          {found.archived.length > 0 && (
            <Section title="Archived" none="">
              {items(found.archived)}
            </Section>
          )}
        </>
      ) : (
        <>
          <Section
            title="Group chats"
            none="No group chats yet."
            add={{ label: "New group chat", dialog: <NewWork kind="group" /> }}
          >
            {in_work("group")}
          </Section>
          <Section
            title="Sessions"
            none="No sessions yet."
            add={{ label: "New session", dialog: <NewWork kind="agent" /> }}
          >
            {in_work("agent")}
          </Section>
        </>
      )}
      {has_more && (
        <Button look="quiet" onClick={() => (found ? show_more() : directory.show_more())}>
          Show more
        </Button>
      )}
      {gap && (
        <Notice tone="warning" error={gap}>
          Some sessions could not be listed.
        </Notice>
      )}
      <a className="side-link" href={link("archive")}>
        <Archive /> Archived sessions
      </a>
    </>
  );
}
