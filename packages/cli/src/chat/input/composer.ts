import type { Workspace } from "@downcity/workspace";
import type { Conversation } from "../../talk/conversation.ts";
import { describe_error } from "../../terminal/execute.ts";
import type { Described } from "../commands.ts";
import type { Screen } from "../screen/screen.ts";
import { Attachments } from "./attachments.ts";
import { completion } from "./completion.ts";
import { edit_outside } from "./external-editor.ts";
import { History } from "./history.ts";

/** Gives the input what needs the project: completion, attachments and the lasting history. */
export class Composer {
  readonly attachments = new Attachments();
  readonly #screen: Screen;
  readonly #history: History;
  #unsaved: { line: string; sent: string | undefined }[] = [];
  #saving: Promise<void> = Promise.resolve();

  constructor(screen: Screen, workspace: Workspace, commands: () => Described[]) {
    const { input } = screen;
    this.#screen = screen;
    this.#history = new History(workspace);
    input.complete_with(completion({ commands, files: () => workspace.files.find("**") }));
    input.on_paste = (text) => (/^[/!]/.test(input.text) ? text : this.attachments.for_paste(text));
  }

  async load_history(): Promise<void> {
    const lines = await this.#history.read().catch((error) => this.#screen.print([describe_error(error)]));
    for (const line of lines ?? []) this.#screen.input.remember(line);
  }

  /** Marks a line for the history. With `sent`, it is saved only if the session stored that text as it was typed. */
  keep(line: string, sent?: string): void {
    this.#unsaved.push({ line, sent });
  }

  save_history(conversation: Conversation | undefined): Promise<void> {
    const entries = this.#unsaved.splice(0);
    const save = async () => {
      for (const { line, sent } of entries)
        if (sent === undefined || (await conversation?.has_stored(sent))) await this.#history.add(line);
    };
    this.#saving = this.#saving.then(save).catch((error) => this.#screen.print([describe_error(error)]));
    return this.#saving;
  }

  async paste_clipboard(): Promise<void> {
    this.#screen.input.insert(await this.attachments.from_clipboard());
  }

  async edit_outside(): Promise<void> {
    const { input } = this.#screen;
    input.text = await this.#screen.lend(() => edit_outside(input.text));
  }
}
