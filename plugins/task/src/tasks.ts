import { DowncityError, type EnterContext, type StopReason } from "@downcity/plugin-api";

export interface Run {
  session_id: string;
  started_at: number;
  /** Absent until the run's turn has ended. */
  outcome?: { status: StopReason; text: string; error?: string; finished_at: number };
}

/** When it runs next is for the host's schedule to say, under the same id. */
export interface Task {
  id: string;
  prompt: string;
  cron?: string;
  time_zone?: string;
  created_at: number;
  cancelled?: boolean;
  /** The latest first. */
  runs: Run[];
}

type Context = Pick<EnterContext, "storage" | "plugin_name">;

export async function all_tasks({ storage }: Context): Promise<Task[]> {
  return (await storage.get<Task[]>("tasks")) ?? [];
}

/** Atomic across processes. A throw changes nothing. */
export function change_tasks(change: (tasks: Task[]) => Task[], { storage }: Context): Promise<Task[]> {
  return storage.update<Task[]>("tasks", (tasks = []) => change(tasks));
}

/** The changed task moves to the end, so the tasks stay in the order in which they were last touched. */
export async function change_task(id: string, change: (task: Task) => Task, context: Context): Promise<Task> {
  const others = (tasks: Task[]) => tasks.filter((task) => task.id !== id);
  const changed = await change_tasks((tasks) => [...others(tasks), change(pick_task(id, tasks, context))], context);
  return pick_task(id, changed, context);
}

export function pick_task(id: string, tasks: Task[], { plugin_name }: Context): Task {
  const task = tasks.find((task) => task.id === id);
  if (task) return task;
  throw new DowncityError("TASK_NOT_FOUND", `There is no task with the id "${id}". ${plugin_name}_list shows them.`);
}
