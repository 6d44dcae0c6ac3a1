import type { Dispatch, MemberDecision } from "@downcity/agent/client";
import { ChevronRight, Split } from "lucide-react";
import { useState } from "react";
import { listed } from "../ui/format.ts";

type NameOf = (agent_id: string) => string;

function summary({ status, member_ids, trigger }: Dispatch, name_of: NameOf): string {
  if (status === "superseded") return "Decided again with your newer message";
  if (status === "stopped") return "Stopped before anybody was chosen";
  if (status === "limited") return "The relay ends here";
  if (status === "failed") return "No decision could be made";
  if (member_ids.length > 0) return `Chose ${listed(member_ids.map(name_of))}`;
  return trigger === "user" ? "Nobody was chosen to answer" : "Nobody needs to go on";
}

/** One decision of a Group: who was chosen, and on request why. */
export function Round({ dispatch, name_of }: { dispatch: Dispatch; name_of: NameOf }) {
  const [is_open, set_open] = useState(false);
  const decisions = dispatch.status === "superseded" ? [] : (dispatch.decision?.member_decisions ?? []);
  const label = (
    <>
      <Split /> {summary(dispatch, name_of)}
    </>
  );
  return (
    <div className="round" data-status={dispatch.status}>
      <div className="round-head">
        {decisions.length === 0 ? (
          <p className="fold">{label}</p>
        ) : (
          <button type="button" className="fold" aria-expanded={is_open} onClick={() => set_open(!is_open)}>
            {label} <ChevronRight className="chevron" />
          </button>
        )}
      </div>
      {is_open && (
        <div className="reasons">
          <table>
            <thead>
              <tr>
                {["Member", "Probability", "Rate", "Draw", "Outcome"].map((name) => (
                  <th key={name}>{name}</th>
                ))}
              </tr>
            </thead>
            <tbody>
              {decisions.map((decision) => (
                <Reason key={decision.agent_id} decision={decision} name={name_of(decision.agent_id)} />
              ))}
            </tbody>
          </table>
          <p>
            {dispatch.trigger === "user"
              ? "The decision model's probability that a member should reply sets its rate. A member is chosen when its random draw falls below that rate."
              : "After members' replies nothing is drawn: the decision model's yes or no decides."}
          </p>
        </div>
      )}
    </div>
  );
}

function Reason({ decision, name }: { decision: MemberDecision; name: string }) {
  const { reply_probability, selection_probability: rate, random_value: draw, selected } = decision;
  return (
    <tr>
      <th scope="row">{name}</th>
      <td>{reply_probability.toFixed(2)}</td>
      <td>
        {rate.toFixed(2)}
        <span className="meter" aria-hidden>
          <span style={{ width: `${rate * 100}%` }} />
          {draw !== undefined && <i style={{ left: `${draw * 100}%` }} />}
        </span>
      </td>
      <td>{draw?.toFixed(2) ?? "none"}</td>
      <td data-tone={selected ? "good" : "muted"}>{selected ? "Chosen" : "Not chosen"}</td>
    </tr>
  );
}
