// Gemini's generateContent API.
import { check_images, check_schema, check_unique, demand, objects_in } from "./rules.ts";

const NAME = /^[a-zA-Z_][\w.:-]{0,127}$/;

export function check_google({ contents, tools = [], generationConfig }, _headers, url) {
  const is_new = /gemini-[3-9]/.test(url);
  const functions = tools.flatMap(({ functionDeclarations = [] }) => functionDeclarations);
  check_unique(
    functions.map(({ name }) => name),
    "Function declarations",
  );
  for (const { name, parametersJsonSchema } of functions) {
    demand(NAME.test(name), "Invalid function name. Must start with a letter or an underscore");
    check_schema(parametersJsonSchema);
  }
  demand(
    is_new || functions.length === 0 || !generationConfig?.responseMimeType,
    "Function calling with a response mime type: 'application/json' is unsupported",
  );
  const last_prompt = contents.findLastIndex(
    ({ role, parts }) => role === "user" && !parts.some((part) => part.functionResponse),
  );
  let open = [];
  for (const [index, { role, parts }] of contents.entries()) {
    demand(parts.length > 0, "contents.parts must not be empty");
    for (const part of parts)
      demand(part.text !== "" || part.thoughtSignature, "The request must have a text parameter");
    const answered = parts.flatMap(({ functionResponse }) => functionResponse?.name ?? []);
    demand(
      answered.join() === open.join(),
      "The function response parts must match the function call parts before them",
    );
    const calls = parts.filter(({ functionCall }) => functionCall);
    open = calls.map(({ functionCall }) => functionCall.name);
    if (calls.length === 0) continue;
    demand(
      role === "model" && contents[index - 1]?.role === "user",
      "A function call turn must come after a user turn",
    );
    demand(!is_new || index < last_prompt || calls[0].thoughtSignature, "Function call is missing a thought_signature");
  }
  demand(open.length === 0 && contents.at(-1)?.role === "user", "Requests must end with a user role");
  const images = [...objects_in(contents)].flatMap(({ inlineData: file }) =>
    file?.mimeType.startsWith("image/") ? { media_type: file.mimeType, data: file.data } : [],
  );
  const types = ["image/png", "image/jpeg", "image/webp", "image/heic", "image/heif"];
  check_images(images, { count: 3600, bytes: 20_000_000, types });
}
