// OpenAI's Responses and chat completions APIs, and the servers that imitate the latter.
import {
  check_answered,
  check_images,
  check_marks,
  check_schema,
  check_unique,
  data_urls_in,
  demand,
  marks_in,
  NAME,
  objects_in,
} from "./rules.ts";

const IMAGES = { count: 500, bytes: 20_000_000 };

export function check_responses({ input, tools = [], store, text, prompt_cache_key = "" }) {
  check_functions(tools.filter(({ type }) => type === "function"));
  check_format(text?.format);
  demand(prompt_cache_key.length <= 64, "Invalid 'prompt_cache_key': string too long");
  const open = new Set();
  for (const [index, item] of input.entries()) {
    if (item.type === "function_call") {
      demand(NAME.test(item.name) && item.call_id.length <= 64, `Invalid 'input[${index}]': name or call_id`);
      demand(!open.has(item.call_id), `Duplicate call_id ${item.call_id}`);
      open.add(item.call_id);
    }
    if (item.type === "function_call_output")
      demand(open.delete(item.call_id), `No tool call found for function call output with call_id ${item.call_id}`);
    if (item.type === "item_reference" || (item.type === "reasoning" && !item.encrypted_content))
      demand(store !== false, `Item with id '${item.id}' not found. Items are not persisted when \`store\` is false`);
    if (item.type === "reasoning") {
      const next = input[index + 1];
      demand(next && next.role !== "user", "Item of type 'reasoning' was provided without its required following item");
    }
  }
  demand(open.size === 0, `No tool output found for function call ${[...open]}`);
  check_images(data_urls_in(input), IMAGES);
}

/** The model's id says who serves it: OpenAI, Mistral, a router to Claude, or else vLLM. */
export function check_chat({ model, messages, tools, response_format }) {
  const is_openai = /^(gpt|o\d)/.test(model);
  const is_mistral = /^mistral/.test(model);
  const is_claude = /claude/.test(model);
  demand(tools?.length !== 0, "Invalid 'tools': empty array");
  demand(!is_openai || !(tools?.length > 128), "Invalid 'tools': array too long. Expected at most 128");
  check_functions((tools ?? []).map((tool) => tool.function));
  check_format(response_format?.json_schema);
  // vLLM accepts this, and then lets the model write nothing but the JSON.
  demand(is_openai || !tools || !response_format, "response_format keeps the model from calling tools");
  check_marks(marks_in(messages));
  demand(is_claude || marks_in(messages).length === 0, "Unknown parameter: 'cache_control'");
  const ID = is_mistral ? /^[a-zA-Z0-9]{9}$/ : is_openai ? /^.{1,40}$/ : is_claude ? NAME : /./;
  let open = [];
  let results = [];
  for (const [index, { role, content, tool_calls, tool_call_id }] of messages.entries()) {
    if (role === "tool") {
      results.push(tool_call_id);
      demand(
        data_urls_in(content).length === 0 || !is_openai,
        "Image URLs are only allowed for messages with role 'user'",
      );
      continue;
    }
    check_answered(open, results);
    demand(!is_mistral || role !== "user" || results.length === 0, "Unexpected role 'user' after role 'tool'");
    demand(role !== "system" || index === 0, "System message must be at the beginning");
    demand(content?.length > 0 || tool_calls?.length > 0, `messages[${index}] must have either content or tool_calls`);
    results = [];
    open = (tool_calls ?? []).map(({ id, function: call }) => {
      demand(ID.test(id), `Tool call id was ${id} but must match ${ID}`);
      demand(NAME.test(call.name) && call.arguments.startsWith("{"), `Invalid 'messages[${index}].tool_calls'`);
      return id;
    });
    check_unique(open, "Tool call ids");
  }
  check_answered(open, results);
  demand(!is_mistral || messages.at(-1).role !== "assistant", "Expected last role User or Tool");
  check_images(data_urls_in(messages), is_mistral ? { count: 8, bytes: 10_000_000 } : IMAGES);
}

function check_functions(functions) {
  check_unique(
    functions.map(({ name }) => name),
    "Function names",
  );
  for (const { name, parameters, strict } of functions) {
    demand(NAME.test(name), `Invalid function name ${name}`);
    check_schema(parameters, { needs_items: true });
    check_format({ schema: parameters, strict });
  }
}

function check_format(format) {
  if (format?.schema) check_schema(format.schema);
  if (!format?.strict) return;
  for (const node of objects_in(format.schema)) {
    if (node.type !== "object") continue;
    const is_closed = node.additionalProperties === false;
    const is_required = Object.keys(node.properties ?? {}).every((key) => node.required?.includes(key));
    demand(is_closed && is_required, "In strict mode, every property is required, and additionalProperties is false");
  }
}
