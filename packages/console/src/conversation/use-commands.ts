import {
  type CardAction,
  type CommandInfo,
  type ErrorInfo,
  is_downcity_error,
  type Shown,
} from "@downcity/agent/client";
import { useCallback, useMemo, useRef } from "react";
import { error_of } from "../state/errors.ts";
import { put, Store, useStore } from "../state/store.ts";

export interface CommandCall {
  name: string;
  args: string;
}

/** The menu leaves out one that `is_unlisted`. */
export type Offered = CommandInfo & { is_unlisted?: boolean };

/** A card comes with the function that runs its actions, which resolves to the command's text. */
export type Displayed = Shown & { act?(action: CardAction): Promise<string | undefined> };

interface CommandState {
  running: CommandCall[];
  /** The server does not store a command's text, so it lasts as long as the page. */
  texts: Shown[];
  failed?: (CommandCall & { error: ErrorInfo }) | undefined;
}

const NONE: CommandState = { running: [], texts: [] };
/** By conversation, since a command may end while another one is open. */
const states = new Store<Record<string, CommandState>>({});

let count = 0;

export type Commands = ReturnType<typeof useCommands>;

interface CommandsOptions {
  key: string;
  view: { start: number; messages: unknown[] } | undefined;
  /** Must keep its identity between renders. */
  list(): Promise<Offered[]>;
  send(call: CommandCall): Promise<{ text?: string | undefined }>;
}

/** Runs a conversation's commands. The `shown` that it returns is the given one, and the commands' texts. */
export function useCommands(stored: Shown[] | undefined, { key, view, list, send }: CommandsOptions) {
  const { running, texts, failed } = useStore(states)[key] ?? NONE;
  const end = useRef(0);
  end.current = view ? view.start + view.messages.length : 0;

  function change(edit: (state: CommandState) => Partial<CommandState>): void {
    const state = states.get()[key] ?? NONE;
    put(states, key, { ...state, ...edit(state) });
  }

  /** Resolves to false if the command failed. To decline or to stop is the user's own choice, and no failure. */
  async function run(call: CommandCall): Promise<boolean> {
    try {
      change((state) => ({ running: [...state.running, call] }));
      const { text: markdown } = await send(call);
      const text = { id: `command ${++count}`, plugin: `/${call.name}`, place: "message" } as const;
      if (markdown) change((state) => ({ texts: [...state.texts, { ...text, markdown, position: end.current }] }));
      return true;
    } catch (thrown) {
      if (is_downcity_error(thrown, "QUESTION_DECLINED") || is_downcity_error(thrown, "TURN_STOPPED")) return true;
      change(() => ({ failed: { ...call, error: error_of(thrown) } }));
      return false;
    } finally {
      change((state) => ({ running: state.running.filter((other) => other !== call) }));
    }
  }

  const latest_send = useRef(send);
  latest_send.current = send;
  const act = useCallback(
    async ({ command, args = "" }: CardAction) => (await latest_send.current({ name: command, args })).text,
    [],
  );
  const shown = useMemo(
    (): Displayed[] => [...(stored ?? []).map((each) => (each.actions ? { ...each, act } : each)), ...texts],
    [stored, texts, act],
  );

  return {
    list,
    run,
    running,
    failed,
    shown,
    dismiss: () => change(() => ({ failed: undefined })),
    forget: () => put(states, key, undefined),
  };
}
