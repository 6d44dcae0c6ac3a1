// Anthropic's Messages API, and Bedrock's Converse API.
import {
  check_answered,
  check_images,
  check_marks,
  check_schema,
  check_signature,
  check_unique,
  demand,
  is_blank,
  marks_in,
  NAME,
  objects_in,
} from "./rules.ts";

export function check_anthropic(body, headers) {
  const { system = [], tools = [], messages, thinking } = body;
  demand(Number.isInteger(body.max_tokens) && body.max_tokens > 0, "max_tokens: Field required");
  demand(!(thinking?.budget_tokens >= body.max_tokens), "`max_tokens` must be greater than `thinking.budget_tokens`");
  const has_beta = headers["anthropic-beta"]?.includes("thinking-binding-controls");
  demand(!thinking?.block_binding || has_beta, "thinking.block_binding: Extra inputs are not permitted");
  check_tools(tools.map(({ name, input_schema }) => ({ name, schema: input_schema })));
  check_marks(marks_in([tools, system, messages]));
  for (const { text } of system) demand(!is_blank(text), "system: text content blocks must be non-empty");
  check_messages(body, (block) => block);
  const images = [...objects_in(messages)].flatMap(({ type, source }) =>
    type === "image" && source?.data ? source : [],
  );
  check_images(images, { count: 100, bytes: 5_242_880, side: images.length > 20 ? 2000 : 8000 });
}

export function check_bedrock(body) {
  const { system = [], toolConfig, messages } = body;
  const tools = (toolConfig?.tools ?? []).flatMap(({ toolSpec }) => toolSpec ?? []);
  check_tools(tools.map(({ name, inputSchema }) => ({ name, schema: inputSchema.json })));
  for (const { description } of tools) demand(description !== "", "toolSpec.description must have length >= 1");
  const blocks = [...objects_in([toolConfig, system, messages])];
  check_marks(blocks.flatMap(({ cachePoint }) => cachePoint ?? []));
  demand(
    toolConfig || !blocks.some(({ toolUse }) => toolUse),
    "The toolConfig field must be defined when using toolUse",
  );
  for (const [index, { role }] of messages.entries()) {
    demand(
      role === (index % 2 ? "assistant" : "user"),
      "A conversation must alternate between user and assistant roles",
    );
  }
  check_messages(body, ({ text, toolUse, toolResult, reasoningContent }) => {
    if (toolUse) return { type: "tool_use", id: toolUse.toolUseId, ...toolUse };
    if (toolResult) return { type: "tool_result", tool_use_id: toolResult.toolUseId };
    if (reasoningContent?.reasoningText) return { type: "thinking", ...reasoningContent.reasoningText };
    return text === undefined ? {} : { type: "text", text };
  });
  const images = blocks.flatMap(({ image }) =>
    image?.source ? { media_type: `image/${image.format}`, data: image.source.bytes } : [],
  );
  check_images(images, { count: 20, bytes: 5_242_880, side: 8000 });
}

function check_tools(tools) {
  check_unique(
    tools.map(({ name }) => name),
    "tools: Tool names",
  );
  for (const { name, schema } of tools.filter(({ schema }) => schema)) {
    demand(NAME.test(name), `tools: name should match pattern ${NAME}`);
    check_schema(schema);
    for (const key in schema.properties) demand(/^[\w.-]{1,64}$/.test(key), `Property key ${key} should match pattern`);
  }
}

/** `read` gives a block in Anthropic's form. */
function check_messages(body, read) {
  const { messages } = body;
  demand(messages[0]?.role === "user", "messages: the first message must use the user role");
  const all_calls = [];
  let open = [];
  for (const [index, { role, content }] of messages.entries()) {
    const blocks = content.map(read);
    const of_type = (wanted) => blocks.filter(({ type }) => type === wanted);
    demand(blocks.length > 0, `messages.${index}: all messages must have non-empty content`);
    for (const { text } of of_type("text"))
      demand(!is_blank(text), "text content blocks must contain non-whitespace text");
    for (const { signature, cache_control } of of_type("thinking")) {
      demand(!cache_control, "thinking.cache_control: Extra inputs are not permitted");
      check_signature(body, index, signature);
    }
    demand(blocks.at(-1).type !== "thinking", "The final block in an assistant message cannot be `thinking`");
    const results = of_type("tool_result");
    check_answered(
      open,
      results.map(({ tool_use_id }) => tool_use_id),
    );
    const ordered = blocks.filter(({ type }) => type);
    demand(
      !results.some((result, at) => ordered[at] !== result),
      "`tool_result` blocks must come first in their message",
    );
    for (const { is_error, content } of results)
      demand(!is_error || content?.length, "content cannot be empty if is_error");
    open = of_type("tool_use").map(({ id, name, input }) => {
      demand(role === "assistant" && NAME.test(name), `messages.${index}: tool_use.name should match pattern ${NAME}`);
      demand(NAME.test(id), `messages.${index}: tool_use.id should match pattern ${NAME}`);
      demand(input?.constructor === Object, `messages.${index}: tool_use.input should be a valid dictionary`);
      return id;
    });
    all_calls.push(...open);
  }
  check_answered(open, []);
  check_unique(all_calls, "`tool_use` ids");
  const is_paused = messages.at(-1).content.some(({ type }) => type === "server_tool_use");
  demand(messages.at(-1).role !== "assistant" || is_paused, "The conversation must end with a user message");
}
