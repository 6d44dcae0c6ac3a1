import { type Agent, host_of } from "@downcity/host";
import { LOG_LIMITS, type LogEntry } from "@downcity/records";
import {
  check_function,
  check_optional_text,
  invalid_option,
  is_object,
  limit_options,
  refuse_unknown,
  text_option,
} from "@downcity/workspace/checks";
import { MemoryStorage } from "@downcity/workspace/memory";
import { DowncityError, type WorkspaceLike, type WorkspaceStorageProvider } from "@downcity/workspace/protocol";
import { check_decision_model, type GroupModel } from "./decision/model.ts";
import type { DispatchStrategy } from "./types.ts";

const LIMITS = {
  /** Rounds that one user request can lead to. */
  max_rounds: 32,
  /** How long one decision may take. */
  decision_timeout_ms: 120_000,
  /** How many earlier messages the default strategy shows the model, besides the pending ones. */
  max_decision_messages: 20,
  /** A longer message loses its middle, for the decision model alone. */
  max_decision_message_bytes: 4000,
  /** One prompt, images and files included. */
  max_prompt_bytes: 32_000_000,
  /** Messages that wait for a round. Beyond it a prompt fails with `GROUP_BUSY`. */
  max_pending_messages: 256,
  /** How long an idle session keeps its lock. With shared storage it keeps none. */
  idle_lock_ms: 250,
  ...LOG_LIMITS,
};
const MAY_BE_ZERO = ["max_decision_messages", "idle_lock_ms"] as const;

export interface GroupOptions extends Partial<typeof LIMITS> {
  /** Names the Group's storage. */
  id: string;
  /** By default the id. */
  name?: string | undefined;
  /** The Group's standing goal. */
  instruction?: string | undefined;
  /** Agents with different ids, each with its own model. */
  members: readonly Agent[];
  /** The decision model that chooses who answers. A text model is refused: wrap it in `text_decision()`. */
  model?: GroupModel | undefined;
  /** Chooses in your own code, in place of `model`. With neither, `prompt` fails with `MODEL_MISSING`. */
  dispatch_strategy?: DispatchStrategy | undefined;
  /** Keeps the chats and the members' sessions. By default they are in memory. */
  storage?: WorkspaceStorageProvider | undefined;
  /**
   * The project that the Group belongs to, which keeps it apart from other projects' Groups of this id in the same
   * storage. Of several Workspaces, the first is the project. The config and the server set it.
   */
  project?: WorkspaceLike | readonly WorkspaceLike[] | undefined;
  /** Gives a number from 0 up to 1 for each member that is chosen by chance. By default `Math.random`. */
  random?: (() => number) | undefined;
  /** Sees each entry that goes to the Group's `logs/`: a torn record, a lost lease, or a listener that threw. */
  on_log?: ((entry: LogEntry) => void) | undefined;
}

export interface GroupSettings extends Readonly<typeof LIMITS> {
  readonly id: string;
  readonly name: string;
  readonly instruction?: string | undefined;
  readonly members: readonly Agent[];
  readonly model?: GroupModel | undefined;
  readonly dispatch_strategy?: DispatchStrategy | undefined;
  readonly storage: WorkspaceStorageProvider;
  readonly project: readonly WorkspaceLike[];
  readonly random: () => number;
  readonly on_log?: GroupOptions["on_log"];
}

const OTHERS = [
  "id",
  "name",
  "instruction",
  "members",
  "model",
  "dispatch_strategy",
  "storage",
  "project",
  "random",
  "on_log",
];

export function read_group_options(options: GroupOptions): GroupSettings {
  if (!is_object(options)) throw invalid_option("options", "an object with an `id` and `members`", options);
  refuse_unknown("A Group", options, [...OTHERS, ...Object.keys(LIMITS)]);
  const { id, instruction, model, dispatch_strategy, storage = new MemoryStorage(), random = Math.random } = options;
  text_option("id", id);
  const name = text_option("name", options.name ?? id);
  check_optional_text("instruction", instruction);
  if (model !== undefined) check_decision_model(model);
  if (dispatch_strategy !== undefined && typeof dispatch_strategy?.decide_dispatch !== "function") {
    throw invalid_option("dispatch_strategy", "an object with a `decide_dispatch` method", dispatch_strategy);
  }
  if (typeof storage?.scope !== "function") throw invalid_option("storage", "a storage provider", storage);
  for (const key of ["random", "on_log"] as const) {
    if (options[key] !== undefined) check_function(key, options[key]);
  }
  const project = [options.project ?? []].flat();
  if (project.some((each) => typeof each?.sibling !== "function"))
    throw invalid_option("project", "a Workspace", options.project);
  const limits = limit_options(LIMITS, options, MAY_BE_ZERO);
  const members = read_members(options.members);
  return { ...options, ...limits, name, instruction, model, members, storage, project, random };
}

export function can_decide({ model, dispatch_strategy }: GroupSettings): boolean {
  return Boolean(model ?? dispatch_strategy);
}

export function check_can_decide(settings: GroupSettings): void {
  if (can_decide(settings)) return;
  const remedy = "Give it a decision model as `model`, or a `dispatch_strategy`.";
  throw new DowncityError("MODEL_MISSING", `Group "${settings.id}" cannot choose members. ${remedy}`);
}

function read_members(members: readonly Agent[]): readonly Agent[] {
  if (!Array.isArray(members) || members.length === 0) throw invalid_option("members", "one Agent or more", members);
  const ids = new Set<string>();
  for (const [index, member] of members.entries()) {
    host_of(member, `members[${index}]`);
    if (ids.has(member.id)) {
      throw new DowncityError("INVALID_OPTION", `Two \`members\` have the id "${member.id}". Give each its own.`);
    }
    ids.add(member.id);
  }
  return Object.freeze([...members]);
}
