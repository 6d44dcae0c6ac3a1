import { fuzzyFilter, Input, matchesKey, type SelectItem, SelectList, visibleWidth } from "@earendil-works/pi-tui";
import { style } from "../../terminal/output.ts";
import { LIST_THEME } from "./input.ts";
import { flow } from "./lines.ts";

const HINT = "Type to search · Enter chooses · Esc cancels";
const VISIBLE = 10;
const LIST_KEYS = ["up", "down", "pageUp", "pageDown"] as const;

export interface Choices {
  title: string;
  items: SelectItem[];
  /** Takes what was typed as the choice, if it has this form and is not on the list. */
  other?: RegExp;
}

/** A list that narrows as the user types. */
export class Picker {
  readonly #choices: Choices;
  readonly #on_end: (value: string | undefined) => void;
  readonly #filter = new Input();
  #list: SelectList;

  constructor(choices: Choices, on_end: (value: string | undefined) => void) {
    this.#choices = choices;
    this.#on_end = on_end;
    this.#filter.focused = true;
    this.#list = this.#matching("");
  }

  press(key: string): void {
    const chosen = this.#list.getSelectedItem();
    if (matchesKey(key, "escape") || matchesKey(key, "ctrl+c")) this.#on_end(undefined);
    else if (LIST_KEYS.some((name) => matchesKey(key, name))) this.#list.handleInput(key);
    else if (!matchesKey(key, "enter")) {
      this.#filter.handleInput(key);
      this.#list = this.#matching(this.#filter.getValue().trim());
    } else if (chosen) this.#on_end(chosen.value);
  }

  draw(width: number): string[] {
    const heading = flow([style("bold", this.#choices.title), style("dim", HINT)], "  ", width);
    return [...heading, ...this.#filter.render(width).map((line) => line.trimEnd()), ...this.#list.render(width)];
  }

  #matching(query: string): SelectList {
    const { items, other } = this.#choices;
    const found = fuzzyFilter(items, query, ({ label }) => label);
    const is_other = other?.test(query) && !items.some(({ value }) => value.startsWith(query));
    const all = is_other ? [{ value: query, label: query, description: "as typed" }, ...found] : found;
    const widest = Math.min(60, Math.max(0, ...all.map(({ label }) => visibleWidth(label))) + 2);
    return new SelectList(all, VISIBLE, LIST_THEME, { maxPrimaryColumnWidth: widest });
  }
}
