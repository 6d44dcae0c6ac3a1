import { type AutocompleteProvider, Editor, matchesKey, type SelectListTheme, type TUI } from "@earendil-works/pi-tui";
import { style } from "../../terminal/output.ts";
import { plain } from "../../terminal/text.ts";

/** Stands for a tab in the editor, which would turn a real one into spaces. */
const TAB = "␉";
const ESCAPE = "\x1b";
const PASTE = { start: "\x1b[200~", end: "\x1b[201~" };

const dim = (text: string) => style("dim", text);
const accent = (text: string) => style("cyan", text);

export const LIST_THEME: SelectListTheme = {
  selectedPrefix: accent,
  selectedText: accent,
  description: dim,
  scrollInfo: dim,
  noMatch: () => dim("  Nothing matches"),
};

const for_editor = (text: string) => plain(text).replaceAll("\t", TAB);
const from_editor = (text: string) => text.replaceAll(TAB, "\t");

/** The text that the user is writing. */
export class Input extends Editor {
  /** What to put in place of pasted text. */
  on_paste = (text: string) => text;
  /** The text for which the open completions were found. */
  #completed = "";

  constructor(tui: TUI, on_line: (text: string) => void) {
    super(tui, { borderColor: dim, selectList: LIST_THEME }, { autocompleteMaxVisible: 8 });
    this.focused = true;
    this.onSubmit = (text) => on_line(from_editor(text));
  }

  get text(): string {
    return from_editor(this.getExpandedText());
  }

  set text(text: string) {
    this.setText(for_editor(text));
    this.tui.requestRender();
  }

  insert(text: string): void {
    this.insertTextAtCursor(for_editor(text));
    this.tui.requestRender();
  }

  remember(text: string): void {
    this.addToHistory(for_editor(text));
  }

  complete_with(provider: AutocompleteProvider): void {
    this.setAutocompleteProvider({
      ...provider,
      getSuggestions: async (lines, ...rest) => {
        const text = lines.join("\n");
        const found = await provider.getSuggestions(lines, ...rest);
        this.#completed = text;
        return found;
      },
    });
  }

  override handleInput(data: string): void {
    if (data.startsWith(PASTE.start)) {
      const text = this.on_paste(data.slice(PASTE.start.length, -PASTE.end.length));
      super.handleInput(PASTE.start + for_editor(text) + PASTE.end);
      return;
    }
    // Keys can come faster than completions, and Enter must not put an old one in place of what was typed since.
    const is_stale = this.isShowingAutocomplete() && this.#completed !== this.getText();
    if (is_stale && matchesKey(data, "enter")) super.handleInput(ESCAPE);
    super.handleInput(data);
  }

  /** `hint` stands in for the text while there is none. */
  draw(width: number, hint: string): string[] {
    const [top = "", first, ...rest] = this.render(Math.max(4, width - 2)).map((line) => line.trimEnd());
    const mark = style(this.getText().startsWith("!") ? ["bold", "magenta"] : ["bold", "cyan"], "›");
    const line = `${mark} ${first}${this.getText() === "" ? dim(hint) : ""}`;
    return [...(top ? [top] : []), line, ...rest.map((row) => row && `  ${row}`)];
  }

  // There are no rules above and below, as a narrower window would wrap them into the scrollback.
  protected override renderTopBorder(_width: number, hidden: number): string {
    return hidden > 0 ? dim(`  ↑ ${hidden} more`) : "";
  }

  protected override renderBottomBorder(_width: number, hidden: number): string {
    return hidden > 0 ? dim(`↓ ${hidden} more`) : "";
  }
}
