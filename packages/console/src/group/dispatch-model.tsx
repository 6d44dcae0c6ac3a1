import type { GroupDefinition } from "@downcity/agent/client";
import { model_problem, useServer } from "../state/directory.ts";
import { Field } from "../ui/dialog.tsx";

export type Dispatcher = Pick<GroupDefinition, "model" | "text_decision">;

/** A name can be both a decision model and a text model, so an option's value says which. */
const value_of = ({ model, text_decision }: Dispatcher) => model && `${text_decision ? "text" : "decision"} ${model}`;

interface Props {
  chosen: Dispatcher;
  /** Shown when no model is chosen. */
  placeholder: string;
  choose(dispatcher: Dispatcher): void;
}

export function DispatchModel({ chosen, placeholder, choose }: Props) {
  const { info } = useServer();
  const { decision, text } = info.models;
  const offered = [...decision.map((model) => ({ model })), ...text.map((model) => ({ model, text_decision: true }))];
  const options = (is_text: boolean) =>
    (is_text ? text : decision).map((model) => (
      <option key={model} value={value_of({ model, text_decision: is_text })}>
        {model}
        {model_problem(info, model) && " (not set up)"}
      </option>
    ));
  const hint = chosen.text_decision
    ? "A text model stands in for a decision model. It only chooses who answers."
    : "It only chooses who answers.";
  return (
    <Field label="Dispatch model" hint={hint}>
      {(control) => (
        <select
          {...control}
          required
          value={value_of(chosen)}
          onChange={({ target }) => choose(offered.find((each) => value_of(each) === target.value) ?? chosen)}
        >
          {!chosen.model && <option value="">{placeholder}</option>}
          <optgroup label="Decision models">{options(false)}</optgroup>
          <optgroup label="Text models, standing in">{options(true)}</optgroup>
        </select>
      )}
    </Field>
  );
}
