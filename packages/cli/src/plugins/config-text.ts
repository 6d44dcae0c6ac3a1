// Reads and edits the `plugins` lists of a YAML or JSON config, and keeps its comments.
import { isUtf8 } from "node:buffer";
import { randomUUID } from "node:crypto";
import { existsSync, readFileSync, realpathSync, renameSync, statSync, writeFileSync } from "node:fs";
import { defaults_path } from "@downcity/agent/config";
import { is_object } from "@downcity/workspace/checks";
import { DowncityError } from "@downcity/workspace/protocol";
import { type Document, isCollection, isMap, isNode, isScalar, isSeq, parseDocument, type YAMLSeq } from "yaml";

export interface Entry {
  use: string;
  as?: string;
  options?: unknown;
  isolate?: boolean | { allow?: string[] };
}

export interface Listed extends Entry {
  /** Undefined in the user's defaults, which serve every agent. */
  agent: string | undefined;
  index: number;
}

export const is_data_config = (path: string) => /\.(ya?ml|json)$/.test(path);

export class ConfigText {
  readonly path: string;
  readonly is_defaults: boolean;
  readonly #text: string;
  readonly #document: Document;

  constructor(path: string) {
    this.path = path;
    this.is_defaults = path === defaults_path();
    this.#text = this.#read();
    this.#document = parseDocument(this.#text.replace(/^\uFEFF/, "").replace(/\r\n?/g, "\n"), { merge: true });
    const [error] = this.#document.errors;
    if (error) throw this.#invalid(error.message);
  }

  /** `[undefined]` for the user's defaults. */
  agents(): (string | undefined)[] {
    return this.is_defaults ? [undefined] : Object.keys(this.#document.toJS()?.agents ?? {});
  }

  entries(): Listed[] {
    const all = this.agents().flatMap((agent) =>
      this.#values(agent).map(
        (it, index) => ({ ...(is_object(it) ? (it as object) : { use: it }), agent, index }) as Listed,
      ),
    );
    return all.filter(({ use }) => typeof use === "string");
  }

  /** Throws now what `put` would. */
  check_editable(agent: string | undefined): void {
    this.#list(agent);
  }

  /** With an `index`, it replaces the entry there. */
  put(agent: string | undefined, entry: Entry, index?: number): void {
    const list = this.#list(agent);
    const node = this.#document.createNode(entry.as || entry.options || entry.isolate ? entry : entry.use);
    const isolate = isMap(node) && node.get("isolate", true);
    if (isMap(isolate)) isolate.flow = true;
    if (index === undefined) list.add(node);
    else list.items[index] = Object.assign(node, { commentBefore: Object(list.items[index]).commentBefore });
  }

  remove({ agent, index }: Listed): void {
    const list = this.#list(agent);
    const [removed] = list.items.splice(index, 1);
    if (isNode(removed) && removed.commentBefore) {
      const next = list.items[index];
      if (isNode(next)) next.commentBefore = [removed.commentBefore, next.commentBefore].filter(Boolean).join("\n");
      else list.comment = [removed.commentBefore, list.comment].filter(Boolean).join("\n");
    }
  }

  save(): void {
    if (this.#read() !== this.#text) throw this.#invalid("It was changed meanwhile. Try again.");
    const indent = /^[ \t]+(?=[^\s#])/m.exec(this.#text)?.[0] ?? "  ";
    const body = this.path.endsWith(".json")
      ? `${JSON.stringify(this.#document.toJS(), null, indent)}\n`
      : this.#document.toString({ indent: indent.length, lineWidth: 0 });
    const bom = this.#text.startsWith("\uFEFF") ? "\uFEFF" : "";
    const old = existsSync(this.path) ? realpathSync(this.path) : undefined;
    const draft = `${old ?? this.path}.${randomUUID()}`;
    const text = bom + (this.#text.includes("\r\n") ? body.replaceAll("\n", "\r\n") : body);
    writeFileSync(draft, text, { mode: old ? statSync(old).mode : 0o600 });
    renameSync(draft, old ?? this.path);
  }

  #read(): string {
    const bytes = existsSync(this.path) ? readFileSync(this.path) : Buffer.alloc(0);
    if (isUtf8(bytes) && !bytes.includes(0)) return bytes.toString();
    throw this.#invalid("It is not UTF-8 text. Save it as UTF-8.");
  }

  #values(agent: string | undefined): unknown[] {
    const config = this.#document.toJS();
    const values = (agent === undefined ? config : config?.agents?.[agent])?.plugins ?? [];
    if (Array.isArray(values)) return values;
    throw this.#invalid("`plugins` must be a list.");
  }

  /** The agent's own list, which is made if it has none. */
  #list(agent: string | undefined): YAMLSeq {
    const document = this.#document;
    const keys = agent === undefined ? ["plugins"] : ["agents", agent, "plugins"];
    const shared = () => this.#invalid(`${keys.join(".")} is shared through a YAML anchor. Edit it by hand.`);
    for (const depth of [...keys.keys(), keys.length]) {
      const place = keys.slice(0, depth);
      const node = document.getIn(place, true);
      if (isCollection(node) && !node.anchor) continue;
      const is_empty = !node || (isScalar(node) && node.value === null);
      if (!is_empty || this.#values(agent).length > 0) throw shared();
      const made = document.createNode(depth < keys.length ? {} : []);
      const comments = isScalar(node) ? [node.commentBefore, node.comment] : [];
      made.commentBefore = comments.filter(Boolean).join("\n") || undefined;
      if (depth === 0) document.contents = made;
      else document.setIn(place, made);
    }
    const list = document.getIn(keys, true);
    if (!isSeq(list)) throw this.#invalid("`plugins` must be a list.");
    list.flow &&= list.items.length > 0;
    return list;
  }

  #invalid(fault: string): DowncityError {
    return new DowncityError("CONFIG_INVALID", `${this.path}: ${fault}`);
  }
}
