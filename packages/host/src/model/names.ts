import { check_model, type LanguageModel } from "@downcity/model";
import type { ModelChoice } from "@downcity/plugin-api";
import { type Awaitable, DowncityError } from "@downcity/workspace/protocol";

/** Models by name, or a function that finds one. It is asked once for each name, and may be given any text. */
export type ModelSource = Record<string, LanguageModel> | ((name: string) => Awaitable<LanguageModel | undefined>);

/** The models that an Agent's sessions and plugins can choose by name. */
export class ModelNames {
  readonly #known = new Map<string, LanguageModel>();
  readonly #finders: Extract<ModelSource, (name: string) => unknown>[] = [];

  add(source: ModelSource = {}): void {
    if (typeof source === "function") this.#finders.push(source);
    else for (const [name, model] of Object.entries(source)) this.#known.set(name, check_model(model));
  }

  async find(choice: ModelChoice): Promise<LanguageModel> {
    if (typeof choice !== "string") return check_model(choice);
    let model = this.#known.get(choice);
    for (const find of this.#finders) model ??= await find(choice);
    if (!model) {
      const names = [...this.#known.keys()].join(", ") || "none";
      const message = `No model is named "${choice}". Add it to the Agent's \`models\`, which has: ${names}.`;
      throw new DowncityError("MODEL_NOT_FOUND", message);
    }
    this.#known.set(choice, check_model(model));
    return model;
  }

  name_of(choice: ModelChoice): string | undefined {
    return typeof choice === "string" ? choice : this.#known.entries().find(([, model]) => model === choice)?.[0];
  }
}
