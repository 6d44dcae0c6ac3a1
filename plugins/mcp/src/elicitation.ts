// A server's elicitation as a question to the user.
import { is_downcity_error, type JsonSchema, type UserContext } from "@downcity/plugin-api";
import type { ElicitRequestFormParams, ElicitRequestParams, ElicitResult } from "@modelcontextprotocol/client";

type Ask = UserContext["ask"];
/** The value that the server wants, by the label that the user sees. */
type Choices = Map<string, string>;

export async function elicit(server: string, params: ElicitRequestParams, ask: Ask): Promise<ElicitResult> {
  const message = `MCP server "${server}" asks: ${params.message}`;
  const agrees = async (text: string, yes: string) => (await ask({ message: text, choices: [yes, "Decline"] })) === yes;
  try {
    if (params.mode === "url") {
      const { href, protocol, host } = new URL(params.url);
      if (!/^https?:$/.test(protocol)) throw new Error("its address is no web page.");
      const visited = await agrees(
        `${message}\n\nIf you trust ${host}, open this page, and then go on:\n${href}`,
        "Go on",
      );
      return { action: visited ? "accept" : "decline" };
    }
    if (Object.keys(params.requestedSchema.properties).length > 0) {
      return { action: "accept", content: await fill_in(message, params.requestedSchema, ask) };
    }
    return (await agrees(message, "Accept")) ? { action: "accept", content: {} } : { action: "decline" };
  } catch (error) {
    if (is_downcity_error(error, "QUESTION_DECLINED")) return { action: "decline" };
    throw error;
  }
}

/** Front ends show a plain `enum` as a choice, so choices that have titles are asked by their titles. */
async function fill_in(message: string, form: ElicitRequestFormParams["requestedSchema"], ask: Ask) {
  const fields = Object.entries(form.properties as Record<string, JsonSchema>).map(([key, field]) => {
    const choices = choices_of(field.type === "array" ? Object(field.items) : field);
    return { key, choices, schema: choices ? by_label(field, choices) : field };
  });
  const properties = Object.fromEntries(fields.map(({ key, schema }) => [key, schema]));
  const answer = Object(await ask({ message, schema: { type: "object", properties, required: form.required ?? [] } }));
  const content = fields
    .filter(({ key }) => Object.hasOwn(answer, key))
    .map(({ key, choices }) => [key, choices ? map_each(answer[key], (label) => choices.get(label)) : answer[key]]);
  return Object.fromEntries(content);
}

function choices_of({ oneOf, anyOf, enum: values, enumNames }: JsonSchema): Choices | undefined {
  const titled = (oneOf ?? anyOf) as { const: string; title: string }[] | undefined;
  const named = Array.isArray(enumNames) ? (values as string[]) : undefined;
  const all = titled ?? named?.map((value, at) => ({ const: value, title: Object(enumNames)[at] ?? value }));
  if (!all) return undefined;
  const is_distinct = new Set(all.map(({ title }) => title)).size === all.length;
  return new Map(all.map((each) => [is_distinct ? each.title : `${each.title} (${each.const})`, each.const]));
}

function by_label({ oneOf: _, enumNames: __, default: given, ...field }: JsonSchema, choices: Choices): JsonSchema {
  const one = { type: "string", enum: [...choices.keys()] };
  const label_of = (value: string) => one.enum.find((label) => choices.get(label) === value);
  const preset = given === undefined ? undefined : map_each(given as string | string[], label_of);
  return { ...field, ...(field.type === "array" ? { items: one } : one), ...(preset && { default: preset }) };
}

function map_each(value: string | string[], change: (one: string) => string | undefined) {
  return Array.isArray(value) ? value.flatMap((one) => change(one) ?? []) : change(value);
}
