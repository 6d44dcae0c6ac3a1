import type { GroupInfo } from "@downcity/agent/client";
import { useState } from "react";
import { chat_with, go, link_to } from "../state/address.ts";
import { useServer } from "../state/directory.ts";
import { Dialog, Field } from "../ui/dialog.tsx";
import { Avatar, Notice } from "../ui/parts.tsx";
import { Drafter } from "./drafter.tsx";

/** Edits a Group, or with none makes a new one. */
export function GroupSettings({ group, on_saved }: { group?: GroupInfo; on_saved?: (() => void) | undefined }) {
  const { host, info, directory } = useServer();
  const { decision, text } = info.models;
  const is_fixed = group?.read_only === true;
  const known = (ids: string[]) => ids.filter((id) => is_fixed || info.agents.some((agent) => agent.id === id));
  const is_usable = is_fixed || decision.includes(group?.model ?? "");
  const [form, set_form] = useState({
    name: group?.name ?? "",
    instruction: group?.instruction ?? "",
    members: known(group?.members ?? []),
    // A model that cannot dispatch is never replaced silently: the user chooses.
    model: (group ? (is_usable ? group.model : "") : decision[0]) ?? "",
    max_rounds: String(group?.max_rounds ?? ""),
  });
  const change = (some: Partial<typeof form>) => set_form((old) => ({ ...old, ...some }));
  const bind = (key: Exclude<keyof typeof form, "members">) => ({
    value: form[key],
    onChange: (event: { target: { value: string } }) => change({ [key]: event.target.value }),
  });
  const toggle = (id: string) =>
    change({
      members: form.members.includes(id) ? form.members.filter((other) => other !== id) : [...form.members, id],
    });

  async function save() {
    if (form.members.length === 0) throw new Error("Choose at least one member.");
    const definition = {
      ...form,
      name: form.name.trim(),
      instruction: form.instruction.trim() || undefined,
      max_rounds: form.max_rounds ? Number(form.max_rounds) : undefined,
    };
    const saved = await (group ? host.group(group.id).update(definition) : host.create_group(definition));
    await directory.refresh();
    on_saved?.();
    if (!group) go(link_to(chat_with("group", saved.id)));
  }

  return (
    <Dialog
      title={group ? "Group settings" : "New Group"}
      submit={is_fixed ? undefined : { label: group ? "Save" : "Create Group", run: save }}
    >
      {is_fixed && <Notice>This Group comes from the config file. Edit it there.</Notice>}
      {!group && <Drafter on_draft={(draft) => change({ ...draft, members: known(draft.members) })} />}
      <fieldset className="stack" disabled={is_fixed}>
        <Field label="Name">
          {(control) => (
            <input {...control} {...bind("name")} required pattern=".*\S.*" autoComplete="off" data-first />
          )}
        </Field>
        <Field label="Standing goal" hint="Every member is told this. Your latest message outranks it.">
          {(control) => <textarea {...control} {...bind("instruction")} rows={2} />}
        </Field>
        <fieldset className="choices">
          <legend>Members</legend>
          {info.agents.map(({ id, name, description }) => (
            <label key={id}>
              <input type="checkbox" checked={form.members.includes(id)} onChange={() => toggle(id)} />
              <Avatar id={id} name={name} />
              <span className="titles">
                <b>{name}</b> <small>{description}</small>
              </span>
            </label>
          ))}
        </fieldset>
        {group && !is_usable && (
          <Notice tone="warning">
            This Group was saved with <code>{group.model}</code>, which{" "}
            {text.includes(group.model ?? "") ? "is a text model" : "is not offered any more"}. Choose a decision model.
          </Notice>
        )}
        {!is_fixed && decision.length === 0 && (
          <Notice tone="warning">
            The server has no decision model. Add a group with one to the config file, and restart.
          </Notice>
        )}
        <div className="inline" data-top>
          <Field label="Dispatch model" hint="A decision model. It only chooses who answers.">
            {(control) => (
              <select {...control} {...bind("model")} required>
                {!decision.includes(form.model) && (
                  <option value={form.model}>
                    {form.model || (is_fixed ? "Its own strategy" : "Choose a decision model")}
                  </option>
                )}
                <optgroup label="Decision models">
                  {decision.map((name) => (
                    <option key={name}>{name}</option>
                  ))}
                </optgroup>
                <optgroup label="Text models (cannot dispatch)" disabled>
                  {text.map((name) => (
                    <option key={name} value={`text:${name}`}>
                      {name}
                    </option>
                  ))}
                </optgroup>
              </select>
            )}
          </Field>
          <Field label="Round limit" hint="Ends a long relay.">
            {(control) => <input {...control} {...bind("max_rounds")} type="number" min={1} placeholder="32" />}
          </Field>
        </div>
      </fieldset>
    </Dialog>
  );
}
