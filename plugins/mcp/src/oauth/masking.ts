/** Hides tokens in a response, so that a server which quotes one cannot put it into a result, an error or a log. */
export function masked(response: Response, hide: (text: string) => string): Response {
  if (!response.body) return response;
  let held = "";
  // No token spans lines, and an event of a stream ends with its line.
  const by_line = new TransformStream<string, string>({
    transform(text, out) {
      const end = Math.max(text.lastIndexOf("\n"), text.lastIndexOf("\r")) + 1;
      if (end > 0) out.enqueue(hide(held + text.slice(0, end)));
      held = end > 0 ? text.slice(end) : held + text;
    },
    flush: (out) => out.enqueue(hide(held)),
  });
  const body = response.body
    .pipeThrough(new TextDecoderStream())
    .pipeThrough(by_line)
    .pipeThrough(new TextEncoderStream());
  const headers = [...response.headers].map(([name, value]): [string, string] => [name, hide(value)]);
  return new Response(body, { status: response.status, statusText: hide(response.statusText), headers });
}
