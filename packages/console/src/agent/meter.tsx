// What stands under the message box: the session's model and mode, the context that it uses, and its cost.
import type { CommandInfo, RemoteSession, SessionView } from "@downcity/agent/client";
import { useCallback } from "react";
import { useServer } from "../state/directory.ts";
import { report } from "../state/errors.ts";
import { useLoaded } from "../state/loading.ts";

const PERCENT = new Intl.NumberFormat("en", { style: "percent" });
const TOKENS = new Intl.NumberFormat("en", { notation: "compact" });

export function ModelChoice({
  model = "",
  choose,
}: {
  model: string | undefined;
  choose(model: string): Promise<void>;
}) {
  const names = useServer().info.models.text;
  if (names.every((name) => name === model)) return <small className="model">{model}</small>;
  return (
    <select aria-label="Model" value={model} onChange={(event) => choose(event.target.value).catch(report)}>
      {!names.includes(model) && (
        <option value={model} disabled>
          {model || "Choose a model"}
        </option>
      )}
      {names.map((name) => (
        <option key={name}>{name}</option>
      ))}
    </select>
  );
}

interface ModeChoiceProps {
  modes: CommandInfo[];
  current: CommandInfo | undefined;
  choose(name: string): unknown;
}

export function ModeChoice({ modes, current, choose }: ModeChoiceProps) {
  if (modes.length === 0) return null;
  return (
    <select
      aria-label="Mode"
      title={current?.description}
      value={current?.name ?? ""}
      onChange={(event) => choose(event.target.value)}
    >
      {!current && <option value="">Mode</option>}
      {modes.map(({ name, description }) => (
        <option key={name} title={description}>
          {name}
        </option>
      ))}
    </select>
  );
}

export function Usage({ session, view }: { session: RemoteSession; view: SessionView }) {
  const { start, messages, compacted_at, model, connection, usage } = view;
  const count = start + messages.length;
  const { value: context } = useLoaded(
    useCallback(() => session.context(), [session, count, compacted_at, model, connection]),
  );
  if (!context || count === 0) return null;
  const share = Math.min(context.used / context.window, 1);
  const detail = `${TOKENS.format(context.used)} of ${TOKENS.format(context.window)} tokens of context`;
  return (
    <small className="usage">
      <span role="img" aria-label={detail} title={detail}>
        <i style={{ "--share": `${share}turn` } as object} /> {share < 0.01 ? "<1%" : PERCENT.format(share)}
      </span>
      {usage?.cost_usd !== undefined && <span title="What this session has cost">{dollars(usage.cost_usd)}</span>}
    </small>
  );
}

const dollars = (cost: number) => (cost > 0 && cost < 0.01 ? "<$0.01" : `$${cost.toFixed(2)}`);
