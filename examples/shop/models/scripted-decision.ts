// No AI is involved here either: a few rules stand in for a decision model, which chooses who in a group answers.
import type { DecisionModel } from "@downcity/agent";

/** What stands under one of the headings of a group's transcript. */
const section = (text: string, heading: string) => text.split(`## ${heading}\n`)[1]?.split("\n\n")[0] ?? "";

const scripted_decision: DecisionModel = {
  decision({ state, questions }) {
    const ids = questions.map(({ id }) => id);
    const pending = section(state.text, "Pending messages");
    const named = ids.filter((id) => pending.toLowerCase().includes(id));
    let chosen = pending.includes("Fixed:") ? ["reviewer"] : [];
    if (section(state.text, "Trigger").includes("user")) {
      if (named.length > 0) chosen = named;
      else chosen = /\b(fix|fail|bug|drink)/i.test(pending) && ids.includes("fixer") ? ["fixer"] : ids;
    }
    return { answers: ids.map((id) => ({ question_id: id, value: chosen.includes(id), probability: 1 })) };
  },
};

export default scripted_decision;
