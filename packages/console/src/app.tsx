import { X } from "lucide-react";
import { useEffect, useMemo } from "react";
import { AgentChat } from "./agent/chat.tsx";
import { GroupChat } from "./group/chat.tsx";
import { ArchivePage } from "./pages/archive.tsx";
import { Gate, TokenForm } from "./pages/gate.tsx";
import { ChatHome, Missing, WorkHome } from "./pages/home.tsx";
import { ModelsPage } from "./pages/models.tsx";
import { ToolsPage } from "./pages/tools.tsx";
import { useWaiting } from "./sidebar/marks.tsx";
import { Sidebar } from "./sidebar/sidebar.tsx";
import { link_to, type Place, place_at, route } from "./state/address.ts";
import { Directory, ServerContext, useServer } from "./state/directory.ts";
import { toast } from "./state/errors.ts";
import { useNotifications } from "./state/notifications.ts";
import { is_signing_in, token } from "./state/sign-in.ts";
import { useStore } from "./state/store.ts";
import { Boundary } from "./ui/boundary.tsx";
import { DialogOutlet } from "./ui/dialog.tsx";
import { IconButton, Loading, Notice } from "./ui/parts.tsx";

export function App() {
  const secret = useStore(token);
  const directory = useMemo(() => {
    try {
      return new Directory(secret);
    } catch {
      // The client refuses an empty token, and text that cannot be one.
      return undefined;
    }
  }, [secret]);
  if (useStore(is_signing_in)) return <Loading />;
  return directory ? <Connected key={secret} directory={directory} /> : <TokenForm refused={secret !== ""} />;
}

function Connected({ directory }: { directory: Directory }) {
  const listing = useStore(directory.listing);
  const failure = useStore(directory.failure);
  const server = useMemo(() => listing && { ...listing, directory, host: directory.host }, [listing, directory]);
  useEffect(() => directory.follow(), [directory]);

  if (failure?.code === "UNAUTHORIZED") return <TokenForm refused />;
  if (!server && !failure) return <Loading />;
  if (!server) {
    return (
      <Gate title="Cannot reach the server">
        <p role="alert">{failure?.message}</p>
        <p>This page keeps trying.</p>
      </Gate>
    );
  }
  return (
    <ServerContext value={server}>
      <div className="frame">
        {failure && (
          <div className="banner" role="alert">
            {failure.code === "CONNECTION_FAILED" ? "The server is not answering. Reconnecting…" : failure.message}
          </div>
        )}
        <Panes />
      </div>
      <DialogOutlet />
      <Toast />
    </ServerContext>
  );
}

function Panes() {
  const parts = useStore(route);
  const place = useMemo(() => place_at(parts), [parts]);
  const [section = "chat"] = parts;
  useNotifications(useServer().directory, place);
  const others_wait = useWaiting().some((key) => !place || key !== link_to(place));
  // A phone shows one pane: the list, until something in it is chosen.
  const is_list = !place && !["tools", "models", "archive"].includes(section);
  return (
    <div className="panes" data-pane={is_list ? "list" : "detail"} data-others-wait={others_wait || undefined}>
      <button type="button" className="skip" onClick={() => document.querySelector("main")?.focus()}>
        Skip to content
      </button>
      <Sidebar section={section} open={place} />
      <main tabIndex={-1}>
        <Boundary key={place ? link_to(place) : section}>
          {place ? <Conversation place={place} /> : <Page section={section} />}
        </Boundary>
      </main>
    </div>
  );
}

function Conversation({ place }: { place: Place }) {
  const { info } = useServer();
  if (place.kind === "agent") {
    const agent = info.agents.find(({ id }) => id === place.owner);
    return agent ? <AgentChat place={place} agent={agent} /> : <Missing what="Agent" place={place} />;
  }
  const group = info.groups.find(({ id }) => id === place.owner);
  return group ? <GroupChat place={place} group={group} /> : <Missing what="Group" place={place} />;
}

function Page({ section }: { section: string }) {
  if (section === "tools") return <ToolsPage />;
  if (section === "models") return <ModelsPage />;
  if (section === "archive") return <ArchivePage />;
  return section === "work" ? <WorkHome /> : <ChatHome />;
}

function Toast() {
  const error = useStore(toast);
  if (!error) return null;
  return (
    <div className="toast">
      <Notice error={error} actions={<IconButton icon={X} label="Dismiss" onClick={() => toast.set(undefined)} />} />
    </div>
  );
}
