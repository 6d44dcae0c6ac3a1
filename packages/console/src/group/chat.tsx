import type { GroupInfo } from "@downcity/agent/client";
import { BriefcaseBusiness, Settings, Trash2 } from "lucide-react";
import { useCallback, useMemo, useRef } from "react";
import { ApprovalCard } from "../conversation/approval.tsx";
import { Composer } from "../conversation/composer.tsx";
import { Dock } from "../conversation/dock.tsx";
import { Scroller, type ScrollerHandle } from "../conversation/scroller.tsx";
import { Working } from "../conversation/speech.tsx";
import { NewWork } from "../sidebar/new-work.tsx";
import { go, link, link_to, type Place } from "../state/address.ts";
import { entry_at, name_of, useServer } from "../state/directory.ts";
import { useLoaded, useView } from "../state/loading.ts";
import { useGroupSeen } from "../state/unread.ts";
import { confirm_delete, show_dialog } from "../ui/dialog.tsx";
import { listed, project_name } from "../ui/format.ts";
import { Menu, type MenuItem } from "../ui/menu.tsx";
import { Avatar, Button, Empty, Header, Loading, Notice } from "../ui/parts.tsx";
import { GroupHistory, MemberAtWork } from "./history.tsx";
import { GroupSettings } from "./settings.tsx";
import { useDispatches } from "./use-dispatches.ts";

export function GroupChat({ place, group }: { place: Place; group: GroupInfo }) {
  const server = useServer();
  const { host, info, directory } = server;
  const { owner, workspace, session: id } = place;
  const is_own = place.section === "chat";
  const opened = useLoaded(
    useCallback(() => {
      const { sessions } = host.group(owner);
      return is_own ? sessions.self() : sessions.get(id, { workspace });
    }, [host, owner, is_own, id, workspace]),
  );
  const session = opened.value;
  const watch = useMemo(() => session?.watch(), [session]);
  const view = useView(watch);
  const rounds = useDispatches(session, view);
  const scroller = useRef<ScrollerHandle>(null);
  useGroupSeen(place, view);

  const named = (agent_id: string) => name_of(info, "agent", agent_id);
  const members = listed(group.members.map(named));
  const project = project_name(group.workspaces, workspace);
  const mark = <Avatar id={group.id} name={group.name} group />;
  const is_busy = view !== undefined && view.status !== "idle";

  const edit = () =>
    show_dialog(<GroupSettings group={group} on_saved={opened.error || view?.error ? opened.reload : undefined} />);
  const remove = () =>
    confirm_delete(
      `Delete ${group.name}?`,
      "The Group and its chats are deleted for good. Its Agents stay, and so do the files that they wrote.",
      async () => {
        await host.group(group.id).remove();
        go(link("chat"));
        await directory.refresh();
      },
    );
  const items: MenuItem[] = [
    { label: "Group settings", icon: Settings, run: edit },
    {
      label: "New group chat in Work",
      icon: BriefcaseBusiness,
      run: () => show_dialog(<NewWork kind="group" owner={group.id} />),
    },
  ];
  if (is_own && !group.read_only) items.push({ label: "Delete Group", icon: Trash2, danger: true, run: remove });

  return (
    <>
      <Header
        back={link(place.section)}
        mark={mark}
        title={is_own ? group.name : entry_at(server, place)?.title || "New group chat"}
        subtitle={is_own ? members : `${group.name} in ${project}`}
      >
        <Menu label="Chat menu" items={items} />
      </Header>
      <Scroller
        ref={scroller}
        start={view?.start ?? 0}
        load_earlier={() => rounds.load_earlier().then(() => watch?.load_earlier())}
      >
        {!view && !opened.error && <Loading />}
        {view?.messages.length === 0 && (
          <Empty mark={mark} title={`Talk to ${group.name}`}>
            <p>{group.instruction}</p>
            <p>
              Each round, a decision model chooses who answers from {members}.{" "}
              {is_own
                ? "This chat has a folder of its own. For work on a project, start a group chat under Work."
                : `They work in ${project}.`}
            </p>
          </Empty>
        )}
        {view && <GroupHistory start={view.start} messages={view.messages} dispatches={rounds.dispatches} />}
        {view &&
          Object.entries(view.members).map(([member, progress]) => (
            <MemberAtWork
              key={member}
              speaker={{ id: member, name: named(member) }}
              progress={progress}
              approvals={view.approvals}
            />
          ))}
        {view?.status === "deciding" && <Working>Choosing who answers…</Working>}
        {view?.status === "running" && Object.keys(view.members).length === 0 && (
          <Working>Waiting for {listed(view.member_ids.map(named))}…</Working>
        )}
      </Scroller>
      <Dock
        view={view}
        error={group.problem ? undefined : opened.error}
        reopen={opened.reload}
        approvals={
          session &&
          view?.approvals.map((approval) => (
            <ApprovalCard
              key={approval.approval_id}
              approval={approval}
              asker={named(approval.agent_id)}
              respond={(answer) => session.respond(answer)}
            />
          ))
        }
      >
        {group.problem && (
          <Notice
            tone="warning"
            actions={
              !group.read_only && (
                <Button onClick={edit}>
                  {group.problem.code === "DECISION_MODEL_REQUIRED" ? "Choose a model" : "Edit the Group"}
                </Button>
              )
            }
          >
            {group.problem.message}
          </Notice>
        )}
        <Composer
          draft_key={link_to(place)}
          placeholder={`Message ${group.name}`}
          disabled={!session || group.problem !== undefined}
          stop={session && is_busy ? () => session.stop() : undefined}
          send={async (prompt) => {
            await session?.prompt(prompt);
            scroller.current?.to_end();
            void directory.refresh();
          }}
        />
      </Dock>
    </>
  );
}
