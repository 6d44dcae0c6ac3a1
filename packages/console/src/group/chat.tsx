import type { GroupInfo } from "@downcity/agent/client";
import { useCallback, useMemo, useRef } from "react";
import { Composer } from "../conversation/composer.tsx";
import { Dock } from "../conversation/dock.tsx";
import { Requests } from "../conversation/requests.tsx";
import { Scroller, type ScrollerHandle } from "../conversation/scroller.tsx";
import { Panels, shown_rows } from "../conversation/shown.tsx";
import { RunningCommands, Working } from "../conversation/speech.tsx";
import { link, link_to, type Place } from "../state/address.ts";
import { entry_at, model_problem, name_of, useServer } from "../state/directory.ts";
import { useLoaded, useView } from "../state/loading.ts";
import { useGroupSeen } from "../state/unread.ts";
import { ToolsContext, useTools } from "../tools/displays.ts";
import { show_dialog } from "../ui/dialog.tsx";
import { listed, project_name } from "../ui/format.ts";
import { Avatar, Button, Empty, Header, Loading, Notice } from "../ui/parts.tsx";
import { ArchivedChat } from "./archived.tsx";
import { GroupHistory, MemberAtWork } from "./history.tsx";
import { GroupMenu } from "./menu.tsx";
import { OwnFolder } from "./own-folder.tsx";
import { GroupSettings } from "./settings.tsx";
import { useDispatches } from "./use-dispatches.ts";
import { useMemberCommands } from "./use-member-commands.ts";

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
  const commands = useMemberCommands(link_to(place), session, view);
  const start = view?.start ?? 0;
  const between = useMemo(() => shown_rows(commands.shown, start), [commands.shown, start]);
  const all_tools = useTools(
    useCallback(async () => (await session?.list_tools()) ?? [], [session]),
    `${view?.connection} ${view?.member_ids}`,
  );
  const tools = useMemo(() => Map.groupBy(all_tools, ({ agent_id }) => agent_id), [all_tools]);
  const requests = [...(view?.approvals ?? []), ...(view?.questions ?? [])];

  const named = (agent_id: string) => name_of(info, "agent", agent_id);
  const members = listed(group.members.map(named));
  const project = project_name(group.workspaces, workspace);
  const mark = <Avatar id={group.id} name={group.name} group />;
  const is_busy = view !== undefined && (view.status !== "idle" || requests.length + commands.running.length > 0);

  const edit = () =>
    show_dialog(<GroupSettings id={group.id} on_saved={opened.error || view?.error ? opened.reload : undefined} />);
  if ((opened.error ?? view?.error)?.code === "SESSION_ARCHIVED")
    return <ArchivedChat place={place} on_restored={opened.reload} />;

  return (
    <>
      <Header
        back={link(place.section)}
        mark={mark}
        title={is_own ? group.name : entry_at(server, place)?.title || "New group chat"}
        subtitle={is_own ? members : `${group.name} in ${project}`}
      >
        <GroupMenu place={place} group={group} is_busy={is_busy} edit={edit} on_gone={commands.forget} />
      </Header>
      <div className="talk">
        <Scroller
          ref={scroller}
          start={start}
          load_earlier={() => rounds.load_earlier().then(() => watch?.load_earlier())}
        >
          {!view && !opened.error && <Loading />}
          {view?.messages.length === 0 && between.length === 0 && (
            <Empty mark={mark} title={`Talk to ${group.name}`}>
              <p>{group.instruction}</p>
              <p>
                Each round, a decision model chooses who answers from {members}. {!is_own && `They work in ${project}.`}
              </p>
            </Empty>
          )}
          {view && (
            <GroupHistory
              start={view.start}
              messages={view.messages}
              dispatches={rounds.dispatches}
              between={between}
            />
          )}
          {view &&
            Object.entries(view.members).map(([member, progress]) => (
              <ToolsContext key={member} value={tools.get(member)}>
                <MemberAtWork
                  speaker={{ id: member, name: named(member) }}
                  progress={progress}
                  approvals={view.approvals}
                  is_asking={view.questions.some(({ agent_id }) => agent_id === member)}
                />
              </ToolsContext>
            ))}
          {view?.status === "deciding" && <Working>Choosing who answers…</Working>}
          {view?.status === "running" && Object.keys(view.members).length === 0 && (
            <Working>Waiting for {listed(view.member_ids.map(named))}…</Working>
          )}
          <RunningCommands calls={view?.questions.length ? [] : commands.running} />
        </Scroller>
        <Panels shown={commands.shown} />
        <Dock
          view={view}
          error={group.problem ? undefined : opened.error}
          shown={commands.shown}
          reopen={opened.reload}
          requests={
            session &&
            view &&
            [...new Set(requests.map(({ agent_id }) => agent_id))].map((member) => (
              <ToolsContext key={member} value={tools.get(member)}>
                <Requests
                  approvals={view.approvals.filter(({ agent_id }) => agent_id === member)}
                  questions={view.questions.filter(({ agent_id }) => agent_id === member)}
                  asker={(child_id) => named(member) + (child_id === undefined ? "" : "'s child session")}
                  session={session}
                />
              </ToolsContext>
            ))
          }
        >
          {is_own && view && !group.problem && <OwnFolder group={group} messages={view.messages} />}
          {!group.problem && <Notice tone="warning" error={model_problem(info, group.model)} />}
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
            commands={commands}
            stop={session && is_busy ? () => session.stop() : undefined}
            send={async (prompt) => {
              await session?.prompt(prompt);
              scroller.current?.to_end();
              void directory.refresh();
            }}
          />
        </Dock>
      </div>
    </>
  );
}
