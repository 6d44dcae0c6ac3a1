import { PromptAttachments } from "@downcity/model";
import { RecentMessages } from "@downcity/records";
import type { Run } from "./context.ts";

/** What a run has loaded from beside the log, for the model and for hooks. It goes with the run. */
export function loaded_by(run: Run) {
  const { blobs } = run.journal;
  run.loaded ??= { attachments: new PromptAttachments(blobs), messages: new RecentMessages(blobs) };
  return run.loaded;
}
