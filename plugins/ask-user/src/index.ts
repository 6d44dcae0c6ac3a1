import { define_plugin, is_downcity_error } from "@downcity/plugin-api";
import { z } from "zod";

const OTHER = "Something else";

/**
 * Gives the model `ask_user { question, choices? }`, which asks in whichever front end the user has, and waits across
 * restarts. The user can always give an answer of their own. If they decline, the model is told to choose safely and
 * say so.
 */
export default define_plugin({
  name: "ask",
  description: "Lets the model ask the user a question.",
  grants: [],

  actions: {
    user: {
      description:
        "Ask the user, and wait for the answer. Use it only for a choice that is theirs, and that the project does not settle.",
      input: z.object({
        question: z.string().trim().min(1).max(4000),
        choices: z
          .array(z.string().trim().min(1).max(200))
          .max(8)
          .optional()
          .describe("They can still answer otherwise."),
      }),
      display: { kind: "other", title: "{question}" },
      read_only: true,
      repeatable: true,
      async execute({ question: message, choices = [] }, { ask }) {
        try {
          const chosen =
            choices.length > 0 ? await ask({ message, choices: [...new Set([...choices, OTHER])] }) : OTHER;
          return `The user answered: ${chosen === OTHER ? await ask({ message }) : chosen}`;
        } catch (error) {
          if (!is_downcity_error(error, "QUESTION_DECLINED")) throw error;
          return "The user gave no answer. Make the safest choice yourself and say which, or stop if there is none.";
        }
      },
    },
  },
});
