import { parse_json } from "@downcity/workspace/checks";
import { DowncityError, is_downcity_error, message_of } from "@downcity/workspace/protocol";
import { call_directly, open_for_call } from "../host/direct.ts";
import type { Flags } from "../host/open.ts";
import { read_piped } from "../terminal/input.ts";
import { data_for, print, print_json } from "../terminal/output.ts";
import { plain } from "../terminal/text.ts";
import { output_text } from "../view/results.ts";

export default async function call([name = "", json]: string[], flags: Flags): Promise<void> {
  const input = parse(
    json === undefined || json === "-" ? await read_piped({ required: json === "-", exact: true }) : json,
  );
  await using host = await open_for_call(flags);
  const on_output = ({ text }: { text: string }) => void process.stderr.write(plain(text));
  const output = await call_directly(host, { name, input, on_output });
  if (flags.json) print_json(output);
  else print(data_for(process.stdout, output_text(output)));
}

function parse(text: string): unknown {
  try {
    return text.trim() === "" ? {} : parse_json(text, "The input");
  } catch (cause) {
    if (is_downcity_error(cause)) throw cause;
    const remedy = `Put it in single quotes, as in '{"file_path":"README.md"}', or pipe it in.`;
    throw new DowncityError("INVALID_ARGUMENT", `The input is not JSON: ${message_of(cause)}. ${remedy}`, { cause });
  }
}
