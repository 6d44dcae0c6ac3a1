import { BriefcaseBusiness, MessagesSquare, Plus, SearchX } from "lucide-react";
import { GroupSettings } from "../group/settings.tsx";
import { NewWork } from "../sidebar/new-work.tsx";
import { chat_with, link, link_to, type Place } from "../state/address.ts";
import { useServer } from "../state/directory.ts";
import { show_dialog } from "../ui/dialog.tsx";
import { Button, Empty, Header } from "../ui/parts.tsx";

export function ChatHome() {
  const { info } = useServer();
  const [first] = info.agents;
  return (
    <>
      <h1 className="unseen">Chat</h1>
      <Empty mark={<MessagesSquare />} title="Who would you like to talk to?">
        <p>Each Agent and each Group has one running chat here. In a Group, a decision model chooses who answers.</p>
        <div className="actions">
          {first && (
            <a className="button" data-look="primary" href={link_to(chat_with("agent", first.id))}>
              Talk to {first.name}
            </a>
          )}
          {info.manages_groups && (
            <Button onClick={() => show_dialog(<GroupSettings />)}>
              <Plus /> Make a Group
            </Button>
          )}
        </div>
      </Empty>
    </>
  );
}

export function WorkHome() {
  return (
    <>
      <h1 className="unseen">Work</h1>
      <Empty mark={<BriefcaseBusiness />} title="Start a piece of work">
        <p>Give a task in a project to one Agent, or to a Group. Each task has a history of its own.</p>
        <div className="actions">
          <Button look="primary" onClick={() => show_dialog(<NewWork kind="agent" />)}>
            Start a session
          </Button>
          <Button onClick={() => show_dialog(<NewWork kind="group" />)}>Start a group chat</Button>
        </div>
      </Empty>
    </>
  );
}

export function Missing({ what, place }: { what: string; place: Place }) {
  return (
    <>
      <Header title="Not found" back={link(place.section)} />
      <Empty mark={<SearchX />} title={`This server has no such ${what}`}>
        <p>It may have been deleted, or taken out of the config.</p>
      </Empty>
    </>
  );
}
