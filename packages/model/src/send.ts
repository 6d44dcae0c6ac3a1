// One try of an Agent's model call: the request is fitted to the provider, sent, and its reply judged.
import { abortable } from "@downcity/support";
import { type Awaitable, DowncityError } from "@downcity/workspace/protocol";
import { type CallOptions, stream_reply } from "./call.ts";
import { is_content_part } from "./convert.ts";
import type { ModelFacts } from "./facts/facts.ts";
import { learn_output_limit, output_limit } from "./fit/output-limit.ts";
import { fit_request, sent_name } from "./fit/request.ts";
import { learn_unbound } from "./fit/thinking.ts";
import type { LanguageModel, ModelRequest } from "./model.ts";
import type { Reply } from "./reply.ts";
import { ways_of } from "./ways.ts";

const AFTER_EMPTY = "Your last reply was empty. Go on with the work, or give your answer.";

/** Sends one call's requests. `needs_content` makes a reply that says nothing and calls nothing a fault. */
export function request_sender(options: CallOptions, needs_content: boolean) {
  let was_empty = false;
  return async (model: LanguageModel, facts: ModelFacts, make: () => Awaitable<ModelRequest>): Promise<Reply> => {
    const new_reply = () => Object.assign(options.new_reply(), { prices: facts.prices });
    for (;;) {
      const given = await abortable(Promise.resolve(make()), options.signal);
      // The same request would often get the same empty reply.
      if (was_empty) given.prompt.push({ role: "user", content: [{ type: "text", text: AFTER_EMPTY }] });
      const request = fit_request(given, model, facts);
      const limit = given.maxOutputTokens === undefined ? output_limit(model, facts) : undefined;
      if (limit) request.maxOutputTokens = limit;
      let reply: Reply;
      try {
        reply = await stream_reply(model, request, { ...options, new_reply });
      } catch (error) {
        if (learn_unbound(error, given) || (limit && learn_output_limit(error, model, limit))) continue;
        throw error;
      }
      was_empty = needs_content && is_empty(reply);
      if (!was_empty) return with_own_names(reply, given, model);
      await options.on_wasted?.(reply.usage);
      throw new DowncityError("EMPTY_REPLY", "The model's reply was empty. Prompt again, or try another model.");
    }
  };
}

function is_empty({ parts, finish_reason = "" }: Reply): boolean {
  return !["length", "content-filter", "paused"].includes(finish_reason) && !parts.some(is_content_part);
}

function with_own_names(reply: Reply, { tools }: ModelRequest, model: LanguageModel): Reply {
  const ways = ways_of(model);
  for (const part of ways.name_start ? reply.parts : []) {
    if (part.type === "tool_call")
      part.name = tools?.find(({ name }) => sent_name(name, ways) === part.name)?.name ?? part.name;
  }
  return reply;
}
