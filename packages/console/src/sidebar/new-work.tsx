import { useState } from "react";
import { go, link_to, type Place } from "../state/address.ts";
import { useServer } from "../state/directory.ts";
import { Dialog, Field } from "../ui/dialog.tsx";
import { Notice } from "../ui/parts.tsx";

const WORDS = {
  agent: { title: "New session", owner: "Agent" },
  group: { title: "New group chat", owner: "Group" },
};

/** Starts a project session with an Agent, or a project chat with a Group. */
export function NewWork({ kind, owner: first }: { kind: Place["kind"]; owner?: string }) {
  const { host, info, directory } = useServer();
  const owners = kind === "agent" ? info.agents : info.groups;
  const [owner, set_owner] = useState(first ?? owners[0]?.id ?? "");
  const workspaces = owners.find(({ id }) => id === owner)?.workspaces ?? [];

  async function create(form: FormData) {
    const workspace = String(form.get("workspace"));
    const { id } = await host[kind](owner).sessions.create({ workspace });
    await directory.refresh();
    go(link_to({ section: "work", kind, owner, workspace, session: id }));
  }

  if (owners.length === 0) {
    return (
      <Dialog title={WORDS[kind].title}>
        <Notice>
          There is no {WORDS[kind].owner} yet.{kind === "group" && " Make one under Chat first."}
        </Notice>
      </Dialog>
    );
  }
  return (
    <Dialog title={WORDS[kind].title} submit={{ label: "Start", run: create }}>
      <Field label={WORDS[kind].owner}>
        {(control) => (
          <select {...control} value={owner} onChange={(event) => set_owner(event.target.value)} data-first>
            {owners.map(({ id, name }) => (
              <option key={id} value={id}>
                {name}
              </option>
            ))}
          </select>
        )}
      </Field>
      <Field label="Project" hint="The folder that its tools and commands work in.">
        {(control) => (
          <select {...control} name="workspace">
            {workspaces.map(({ id, path }) => (
              <option key={id} value={id}>
                {path}
              </option>
            ))}
          </select>
        )}
      </Field>
    </Dialog>
  );
}
