import { is_content, type ToolMessage } from "@downcity/agent/client";
import { as_on_screen } from "@downcity/workspace/screen";
import { Check, ChevronRight, ExternalLink } from "lucide-react";
import { createContext, type ReactNode, use, useMemo, useState } from "react";
import { Attachment } from "../conversation/attachment.tsx";
import { revealed } from "../ui/format.ts";
import { each } from "../ui/keyed.tsx";
import { Link } from "../ui/link.tsx";
import { Spinner } from "../ui/parts.tsx";
import { describe_call, fields_of, text_of } from "./describe.ts";
import { type DiffLine, diff_lines } from "./diff-lines.ts";
import { useDisplay } from "./displays.ts";
import { Diff, Input, Text } from "./panels.tsx";

export type Result = Pick<ToolMessage, "call_id" | "name" | "output" | "error">;

interface Live {
  outputs: Record<string, string>;
  /** The calls that have started. */
  running: readonly string[];
  approvals: readonly { call_id: string }[];
  is_running: boolean;
  /** Whether a question waits. It does not say which call asked it. */
  is_asking: boolean;
}

/** Only the calls that have no result read this, so live output draws nothing else again. */
export const LiveContext = createContext<Live>({
  outputs: {},
  running: [],
  approvals: [],
  is_running: false,
  is_asking: false,
});

/** Codes that tell of no failure of the call. */
const HARMLESS: Record<string, string> = {
  APPROVAL_DENIED: "Denied",
  QUESTION_DECLINED: "Declined",
  TURN_STOPPED: "Stopped",
  CALL_NOT_RUN: "Not run",
};

/** Live output is drawn many times a second, so only this many characters of it are. */
const LIVE_TAIL = 20_000;

interface CallProps {
  call: { call_id: string; name: string; input?: unknown };
  result: Result | undefined;
  /** Whether the user stopped its turn. */
  was_stopped?: boolean;
}

export function Call({ call, result: stored, was_stopped }: CallProps) {
  // The model is told that such a call's outcome is unknown. The user knows why.
  const is_stopped = was_stopped && stored?.error === "OUTCOME_UNKNOWN";
  const result = is_stopped ? { ...stored, error: "TURN_STOPPED" } : stored;
  const [chosen, set_chosen] = useState<boolean>();
  const live = result ? undefined : use(LiveContext);
  const output = live?.outputs[call.call_id];
  const { diff, exit_code } = fields_of(result?.output);
  const lines = useMemo(() => (typeof diff === "string" ? diff_lines(diff) : []), [diff]);
  // A call whose output was watched stays open when it ends.
  const [was_watched, set_watched] = useState(false);
  if (output && !was_watched) set_watched(true);
  const has_failed = result?.error ? !HARMLESS[result.error] : Boolean(exit_code);
  const display = useDisplay(call.name);
  const is_change = Object.values(display?.fields ?? {}).some((holds) => holds === "edits" || holds === "content");
  const has_changed = lines.length > 0 || (is_change && result !== undefined && !result.error);
  const is_open = chosen ?? Boolean(was_watched || has_failed || has_changed || is_stopped);
  const { icon: Icon, subject } = describe_call(display, call.input);
  // What the heading already says in full is not said again.
  const values = Object.values(fields_of(call.input));
  const is_said = lines.length > 0 || (values.length === 1 && values[0] === subject && /^.{0,32}$/.test(subject));

  return (
    <div className="call">
      <button type="button" className="fold" aria-expanded={is_open} onClick={() => set_chosen(!is_open)}>
        <Icon />
        <b>{call.name}</b> <code>{revealed(subject)}</code>{" "}
        <span className="call-status">{result ? outcome(result, lines) : progress(call.call_id, live)}</span>
        <ChevronRight className="chevron" />
      </button>
      <Ports output={result?.output} />
      {is_open && (
        <div className="call-body">
          {!is_said && <Input input={call.input} display={display} />}
          {output && <Text text={as_on_screen(output.slice(-LIVE_TAIL))} tail />}
          {result && (lines.length > 0 ? <Diff lines={lines} /> : <Output result={result} />)}
        </div>
      )}
    </div>
  );
}

/** Links to the ports that a command has opened on the server's loopback. */
function Ports({ output }: { output: unknown }) {
  const { urls, running } = fields_of(output);
  const is_local = (url: unknown) => typeof url === "string" && /^http:\/\/127\.0\.0\.1:\d+$/.test(url);
  const local: string[] = Array.isArray(urls) && running !== false ? urls.filter(is_local) : [];
  if (local.length === 0) return null;
  return (
    <p className="ports">
      {each(local, (url) => (
        <Link href={url}>
          <ExternalLink /> {url}
        </Link>
      ))}
    </p>
  );
}

function progress(call_id: string, live: Live | undefined): ReactNode {
  if (live?.approvals.some((approval) => approval.call_id === call_id))
    return <span data-tone="warning">Needs approval</span>;
  if (!live) return undefined;
  if (!live.is_running) return live.is_asking || live.approvals.length > 0 ? "Waiting" : "No result";
  if (!live.running.includes(call_id) || (live.is_asking && live.running.length === 1)) return "Waiting";
  return (
    <>
      <Spinner /> <span className="unseen">Running</span>
    </>
  );
}

function outcome({ error, output }: Result, lines: DiffLine[]): ReactNode {
  const { exit_code, timed_out, running } = fields_of(output);
  const count = (kind: DiffLine["kind"]) => lines.filter((line) => line.kind === kind).length;
  if (error)
    return HARMLESS[error] ?? <span data-tone="danger">{error === "OUTCOME_UNKNOWN" ? "Cut off" : "Failed"}</span>;
  if (timed_out && running) return <span data-tone="warning">Still running</span>;
  if (timed_out || exit_code)
    return <span data-tone="danger">{timed_out ? "Timed out" : `Exit ${text_of(exit_code)}`}</span>;
  if (lines.length === 0) {
    return (
      <>
        <Check data-tone="good" /> <span className="unseen">Done</span>
      </>
    );
  }
  return (
    <>
      <span data-tone="good">+{count("added")}</span> <span data-tone="danger">−{count("removed")}</span>
    </>
  );
}

function Output({ result: { output, error } }: { result: Result }) {
  const { stdout, stderr } = fields_of(output);
  if (error) return <Text text={text_of(output)} tone={HARMLESS[error] ? undefined : "danger"} />;
  if (typeof stdout === "string" && typeof stderr === "string") {
    const streams = [stdout, stderr].map((text) => as_on_screen(text).trimEnd()).filter(Boolean);
    return <Text text={streams.join("\n") || "(no output)"} tail />;
  }
  if (!is_content(output)) return <Text text={text_of(output)} />;
  return each(output.parts, (part) => (part.type === "text" ? <Text text={part.text} /> : <Attachment part={part} />));
}
