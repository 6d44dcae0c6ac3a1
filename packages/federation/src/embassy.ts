import { text_option } from "@downcity/workspace/checks";
import { DowncityError } from "@downcity/workspace/protocol";
import { type Connection, type EmbassyOptions, read_options } from "./options.ts";
import { post } from "./post.ts";

export interface DecisionInput {
  model: string;
  state: { type: "text"; text: string };
  questions: readonly { id: string; type: "boolean"; instructions: string }[];
}

export interface DecisionResult {
  /** As the Federation gave them. `probability` is the confidence in `value`. */
  answers: { question_id: string; value: boolean; probability?: number }[];
}

/** The calls that are made with the user's token. */
export interface EmbassyUser {
  /** `decision` posts to `{federation_url}/v1/ai/decision` with the token as a bearer token, and follows no redirect. */
  readonly ai: { decision(input: DecisionInput, signal?: AbortSignal): Promise<DecisionResult> };
}

/** The client of a Federation. The token is in no property, so logging an Embassy does not show it. */
export class Embassy {
  readonly federation_url: string;
  readonly user: EmbassyUser;

  constructor(options: EmbassyOptions) {
    const connection = read_options(options);
    this.federation_url = connection.url;
    this.user = { ai: { decision: (input, signal) => decision(connection, input, signal) } };
  }
}

async function decision(connection: Connection, input: DecisionInput, signal?: AbortSignal): Promise<DecisionResult> {
  text_option("model", input?.model);
  const result = (await post(connection, "/v1/ai/decision", input, signal)) as DecisionResult | null;
  if (result && Array.isArray(result.answers)) return result;
  const message = `The Federation at ${connection.url} answered with JSON that has no \`answers\`. Check federation_url.`;
  throw new DowncityError("FEDERATION_BAD_RESPONSE", message);
}
