import { type AgentInfo, modes_of } from "@downcity/agent/client";
import { useCallback, useMemo, useRef } from "react";
import { Composer } from "../conversation/composer.tsx";
import { Dock } from "../conversation/dock.tsx";
import { Requests } from "../conversation/requests.tsx";
import { Scroller, type ScrollerHandle } from "../conversation/scroller.tsx";
import { Panels, shown_rows } from "../conversation/shown.tsx";
import { LiveSpeech, RunningCommands, UserMessageSpeech } from "../conversation/speech.tsx";
import { useCommands } from "../conversation/use-commands.ts";
import { go, link, link_to, type Place } from "../state/address.ts";
import { entry_at, useServer } from "../state/directory.ts";
import { useLoaded } from "../state/loading.ts";
import { useSessionSeen } from "../state/unread.ts";
import { LiveContext } from "../tools/call.tsx";
import { ToolsContext, useTools } from "../tools/displays.ts";
import { project_name } from "../ui/format.ts";
import { Menu } from "../ui/menu.tsx";
import { Avatar, Empty, Header, Loading, Notice } from "../ui/parts.tsx";
import { useActions } from "./actions.tsx";
import { Archived } from "./archived.tsx";
import { child_rows, useChildren } from "./children.tsx";
import { LastEnding } from "./ending.tsx";
import { compaction_rows, History, has_open_calls } from "./history.tsx";
import { ModeChoice, ModelChoice, Usage } from "./meter.tsx";
import { useSession } from "./use-session.ts";

export function AgentChat({ place, agent }: { place: Place; agent: AgentInfo }) {
  const server = useServer();
  const talk = useSession(place, agent);
  const { session, view } = talk;
  const scroller = useRef<ScrollerHandle>(null);
  useSessionSeen(place, view);

  const is_chat = place.section === "chat";
  const workspace = place.workspace ?? agent.workspaces[0]?.id;
  const project = project_name(agent.workspaces, workspace);
  const is_running = view?.status === "running";
  const revision = `${view?.connection} ${view?.turn_id}`;
  const tools = useTools(talk.list_tools, revision);
  const commands = useCommands(view?.shown, {
    key: link_to(place),
    view,
    list: talk.list_commands,
    send: async (call) => (await talk.ready()).command(call),
  });
  const children = useChildren({ ...place, workspace }, view);
  const { start = 0, messages, compacted_at } = view ?? {};
  const between = useMemo(
    () => [
      ...child_rows(children, start, messages ?? []),
      ...shown_rows(commands.shown, start),
      ...compaction_rows(compacted_at, start),
    ],
    [children, commands.shown, start, messages, compacted_at],
  );
  const asker = (child_id: string | undefined) =>
    child_id === undefined
      ? agent.name
      : `${children.find((child) => child.place.session === child_id)?.title ?? child_id} (child session)`;
  const is_asking = Boolean(view?.questions.length);
  const is_busy =
    view &&
    (view.status !== "idle" ||
      is_asking ||
      view.approvals.length > 0 ||
      children.some(({ busy }) => busy) ||
      commands.running.length > 0);
  const is_empty = view?.messages.length === 0 && view.status === "idle" && between.length === 0;
  const { outputs, running, approvals } = view ?? {};
  const live = useMemo(
    () => ({ outputs: outputs ?? {}, running: running ?? [], approvals: approvals ?? [], is_running, is_asking }),
    [outputs, running, approvals, is_running, is_asking],
  );

  const { fork, items, note } = useActions({
    place: { ...place, workspace },
    talk,
    is_busy: Boolean(is_busy),
    on_gone() {
      commands.forget();
      if (is_chat) talk.reload();
      else go(link("work"));
    },
  });
  const { value: offered = [] } = useLoaded(useCallback(() => talk.list_commands(), [talk.list_commands, revision]));
  // A child that has no mode of its own is in its parent's.
  const { modes, current, status } = modes_of(view?.parent ? [] : offered, view?.shown ?? []);

  if ((talk.error ?? view?.error)?.code === "SESSION_ARCHIVED") {
    return (
      <ToolsContext value={tools}>
        <Archived place={place} agent={agent} on_restored={talk.reload} />
      </ToolsContext>
    );
  }
  return (
    <>
      <Header
        back={link(place.section)}
        mark={<Avatar id={agent.id} name={agent.name} />}
        title={is_chat ? agent.name : view?.title || entry_at(server, place)?.title || "New session"}
        subtitle={is_chat ? agent.description : `${agent.name} in ${project}`}
      >
        <Menu label="Chat menu" items={items} />
      </Header>
      <ToolsContext value={tools}>
        <div className="talk">
          <Scroller ref={scroller} start={start} load_earlier={async () => talk.watch?.load_earlier()}>
            {!view && !talk.is_new && !talk.error && <Loading />}
            {(talk.is_new || is_empty) && (
              <Empty mark={<Avatar id={agent.id} name={agent.name} />} title={`Ask ${agent.name}`}>
                <p>
                  {agent.description} It works in {project}.
                </p>
              </Empty>
            )}
            {view && (
              <LiveContext value={live}>
                <History
                  id={agent.id}
                  name={agent.name}
                  start={view.start}
                  messages={view.messages}
                  between={between}
                  endings={view.endings}
                  fork={fork}
                />
                {is_running && !is_asking && !has_open_calls(view.messages) && (
                  <LiveSpeech speaker={agent} is_first={view.messages.at(-1)?.role === "user"} progress={view} />
                )}
                {view.queued.map((message) => (
                  <UserMessageSpeech key={message.id} message={message} note="Joins after this step" />
                ))}
                <LastEnding view={view} resume={async () => (await talk.ready()).resume()} prompt={talk.prompt} />
              </LiveContext>
            )}
            <RunningCommands calls={is_asking ? [] : commands.running} />
          </Scroller>
          <Panels shown={commands.shown} />
          <Dock
            view={view}
            error={talk.error}
            shown={commands.shown.filter(({ id }) => id !== status?.id)}
            reopen={talk.reload}
            requests={session && view && <Requests {...view} session={session} asker={asker} />}
          >
            <Notice>{note}</Notice>
            <Composer
              draft_key={link_to(place)}
              placeholder={is_running ? `Steer ${agent.name} while it works` : `Message ${agent.name}`}
              disabled={talk.error !== undefined}
              commands={{
                ...commands,
                run(call) {
                  scroller.current?.to_end();
                  return commands.run(call);
                },
              }}
              find_files={talk.find_files}
              read_mentions={talk.read_mentions}
              stop={session && is_busy ? () => session.stop() : undefined}
              send={async (prompt) => {
                await talk.prompt(prompt);
                scroller.current?.to_end();
              }}
              usage={session && view && <Usage session={session} view={view} />}
            >
              <ModelChoice model={talk.model} choose={talk.choose_model} />
              <ModeChoice modes={modes} current={current} choose={(name) => commands.run({ name, args: "" })} />
            </Composer>
          </Dock>
        </div>
      </ToolsContext>
    </>
  );
}
