import { pass_gate } from "./gate.ts";

let has_waited = false;

/** Fixer answers a user, and Critic does too when asked by "@all". Nobody answers a member. */
export default {
  async decision({ state, questions }, signal) {
    if (state.text.includes("Decide slowly") && !has_waited) {
      has_waited = true;
      await pass_gate("decision", signal);
    }
    const is_relay = !/## Trigger\n.*user/.test(state.text);
    const answers = questions.map(({ id }) => {
      const value = !is_relay && (id === "fixer" || state.text.includes("@all"));
      return { question_id: id, value, probability: 0.9 };
    });
    return { answers };
  },
};
