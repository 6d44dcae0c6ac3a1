import { Writable } from "node:stream";

/** The only way to stdout from now on. What anybody else writes there, by any `console` method too, goes to stderr. */
export function claim_stdout(): Writable & AsyncDisposable {
  const write = process.stdout.write.bind(process.stdout);
  process.stdout.write = process.stderr.write.bind(process.stderr);
  const output = new Writable({ write: (chunk, _encoding, done) => void write(chunk, done) });
  // The reader has gone, which the protocol's own listener acts on while it has one.
  output.on("error", () => undefined);
  return Object.assign(output, { [Symbol.asyncDispose]: () => new Promise<void>((done) => output.end(() => done())) });
}
