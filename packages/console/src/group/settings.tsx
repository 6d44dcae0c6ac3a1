import type { GroupDefinition, GroupInfo, HostInfo } from "@downcity/agent/client";
import { useState } from "react";
import { chat_with, go, link_to } from "../state/address.ts";
import { model_problem, useServer } from "../state/directory.ts";
import { Dialog, Field } from "../ui/dialog.tsx";
import { listed } from "../ui/format.ts";
import { Avatar, bring_into_view, Notice } from "../ui/parts.tsx";
import { type Dispatcher, DispatchModel } from "./dispatch-model.tsx";
import { Drafter } from "./drafter.tsx";

/** The longest name that the server accepts. */
const MAX_NAME = 200;

interface Form {
  name: string;
  instruction: string;
  members: string[];
  dispatcher: Dispatcher;
  max_rounds: string;
}

const LABELS: Record<keyof Form, string> = {
  name: "Name",
  instruction: "Standing goal",
  members: "Members",
  dispatcher: "Dispatch model",
  max_rounds: "Round limit",
};

/** Edits a Group, or with none makes a new one. Only the fields that the user changed replace what the server has. */
export function GroupSettings({ id, on_saved }: { id?: string; on_saved?: (() => void) | undefined }) {
  const { host, info, directory } = useServer();
  const group = info.groups.find((each) => each.id === id);
  const is_fixed = group?.read_only === true;
  const saved = form_of(info, group);
  /** `before` is what each edited field held on the server when the user last saw it. */
  const [{ edits, before }, set_draft] = useState<Record<"edits" | "before", Partial<Form>>>({ edits: {}, before: {} });
  const form = { ...saved, ...edits };
  const change = (some: Partial<Form>) =>
    set_draft((old) => ({ edits: { ...old.edits, ...some }, before: { ...fields_of(saved, some), ...old.before } }));
  const bind = (key: "name" | "instruction" | "max_rounds") => ({
    value: form[key],
    onChange: (event: { target: { value: string } }) => change({ [key]: event.target.value }),
  });
  const toggle = (member: string) =>
    change({
      members: form.members.includes(member) ? form.members.filter((m) => m !== member) : [...form.members, member],
    });
  const problem = model_problem(info, form.dispatcher.model);

  async function create() {
    const made = await host.create_group(definition_of(form));
    await directory.refresh();
    go(link_to(chat_with("group", made.id)));
  }

  async function update(group_id: string) {
    const latest = await host.group(group_id).info();
    const now = form_of(info, latest);
    const clashes = (Object.keys(edits) as (keyof Form)[]).filter((key) =>
      [before, edits].every((other) => JSON.stringify(other[key]) !== JSON.stringify(now[key])),
    );
    if (clashes.length > 0) {
      set_draft({ edits, before: fields_of(now, edits) });
      const which = listed(clashes.map((key) => LABELS[key]));
      throw new Error(
        `${which} changed elsewhere while you were editing. Save again to replace that change, or cancel.`,
      );
    }
    await host.group(group_id).update({ ...definition_of({ ...now, ...edits }), revision: latest.revision });
    await directory.refresh();
    on_saved?.();
  }

  const submit = id === undefined ? { label: "Create Group", run: create } : { label: "Save", run: () => update(id) };
  return (
    <Dialog
      title={id === undefined ? "New Group" : "Group settings"}
      submit={is_fixed ? undefined : { ...submit, disabled: problem !== undefined }}
    >
      {is_fixed && <Notice>This Group comes from the config file. Edit it there.</Notice>}
      {id === undefined && <Drafter on_draft={(draft) => change({ ...draft, members: known(info, draft.members) })} />}
      <fieldset className="stack" disabled={is_fixed}>
        <Field label={LABELS.name}>
          {(control) => (
            <input
              {...control}
              {...bind("name")}
              required
              maxLength={MAX_NAME}
              pattern=".*\S.*"
              autoComplete="off"
              data-first
            />
          )}
        </Field>
        <Field label={LABELS.instruction} hint="Every member is told this. Your latest message outranks it.">
          {(control) => <textarea {...control} {...bind("instruction")} rows={2} />}
        </Field>
        <fieldset className="choices">
          <legend>{LABELS.members}</legend>
          {info.agents.map((agent) => {
            const lacks = model_problem(info, agent.model)?.message;
            return (
              <label key={agent.id}>
                <input type="checkbox" checked={form.members.includes(agent.id)} onChange={() => toggle(agent.id)} />
                <Avatar id={agent.id} name={agent.name} />
                <span className="titles">
                  <b>{agent.name}</b> <small data-tone={lacks && "warning"}>{lacks ?? agent.description}</small>
                </span>
              </label>
            );
          })}
        </fieldset>
        {group?.problem && !form.dispatcher.model && (
          <Notice tone="warning">
            This Group was saved with <code>{group.model}</code>, which{" "}
            {info.models.text.includes(group.model ?? "") ? "is a text model" : "is not offered any more"}. Choose
            again.
          </Notice>
        )}
        <div className="inline" data-top>
          <DispatchModel
            chosen={form.dispatcher}
            placeholder={is_fixed ? "Its own strategy" : "Choose a model"}
            choose={(dispatcher) => change({ dispatcher })}
          />
          <Field label={LABELS.max_rounds} hint="Ends a long relay.">
            {(control) => <input {...control} {...bind("max_rounds")} type="number" min={1} placeholder="32" />}
          </Field>
        </div>
        {problem && (
          <div ref={bring_into_view}>
            <Notice tone="warning">{problem.message} Then restart the server, or choose another model.</Notice>
          </div>
        )}
      </fieldset>
    </Dialog>
  );
}

const known = (info: HostInfo, ids: string[]) => ids.filter((id) => info.agents.some((agent) => agent.id === id));

/** The form's values for the fields that `like` has. */
const fields_of = (form: Form, like: Partial<Form>): Partial<Form> =>
  Object.fromEntries(Object.entries(form).filter(([key]) => key in like));

function form_of(info: HostInfo, group: GroupInfo | undefined): Form {
  return {
    name: group?.name ?? "",
    instruction: group?.instruction ?? "",
    members: known(info, group?.members ?? []),
    dispatcher: group ? saved_dispatcher(info, group) : first_dispatcher(info),
    max_rounds: String(group?.max_rounds ?? ""),
  };
}

/** A model that cannot dispatch is never replaced silently: the user chooses. */
function saved_dispatcher({ models }: HostInfo, { model = "", text_decision }: GroupInfo): Dispatcher {
  return (text_decision ? models.text : models.decision).includes(model) ? { model, text_decision } : { model: "" };
}

/** A decision model that is set up, and else a text model that is. */
function first_dispatcher(info: HostInfo): Dispatcher {
  const [decision, text] = [info.models.decision, info.models.text].map((names) =>
    names.find((name) => !model_problem(info, name)),
  );
  return decision || !text ? { model: decision ?? "" } : { model: text, text_decision: true };
}

function definition_of({ name, instruction, members, dispatcher, max_rounds }: Form): GroupDefinition {
  if (members.length === 0) throw new Error("Choose at least one member.");
  return {
    name: name.trim(),
    instruction: instruction.trim() || undefined,
    members,
    ...dispatcher,
    max_rounds: max_rounds ? Number(max_rounds) : undefined,
  };
}
