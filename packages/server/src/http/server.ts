import type { Groups } from "./groups/groups.ts";
import type { Settings } from "./options.ts";
import type { PendingPrompts } from "./prompts.ts";
import type { Channels } from "./streams/channels.ts";
import type { Commands } from "./streams/commands.ts";

import type { Turns } from "./streams/turns.ts";

/** What the routes of one handler share. */
export interface Server {
  readonly settings: Settings;

  readonly channels: Channels;
  readonly turns: Turns;
  readonly commands: Commands;
  readonly prompts: PendingPrompts;
  readonly groups: Groups;
  /** Aborts when the handler is closed. */
  readonly signal: AbortSignal;
}
