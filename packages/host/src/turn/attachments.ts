import { PromptAttachments } from "@downcity/model";
import { RecentMessages } from "@downcity/records";
import type { Run } from "./context.ts";

/** The attachments and large results that a run has loaded, for the model and for hooks. They are freed with the run. */
export function loaded_by(run: Run) {
  const { blobs } = run.journal;
  run.loaded ??= { attachments: new PromptAttachments(blobs), messages: new RecentMessages(blobs) };
  return run.loaded;
}
