import type ivm from "isolated-vm";

interface Source {
  resolve(specifier: string, referrer: string): Promise<string>;
  load(name: string): Promise<string>;
  /** Called when a module's code has been given to the isolate to run. */
  watch(): void;
}

/** Answers an isolate's imports with real ES modules, whose names and source the guest itself supplies. */
export class Modules {
  readonly #isolate: ivm.Isolate;
  readonly #context: Promise<ivm.Context>;
  readonly #source: Source;
  readonly #by_name = new Map<string, Promise<ivm.Module>>();
  readonly #names = new Map<ivm.Module, string>();
  /** isolated-vm cannot link two graphs that share a module at once. */
  #queue: Promise<unknown> = Promise.resolve();
  #linking = 0;
  #steps = 0;

  constructor(isolate: ivm.Isolate, context: Promise<ivm.Context>, source: Source) {
    this.#isolate = isolate;
    this.#context = context;
    this.#source = source;
  }

  async import(specifier: string, referrer: string): Promise<ivm.Module> {
    this.#linking++;
    const linked = this.#queue.then(() => this.#link(specifier, referrer));
    this.#queue = linked.catch(() => {});
    try {
      const module = await linked.finally(() => {
        this.#linking--;
        this.#steps++;
      });
      const evaluated = module.evaluate({ promise: true });
      this.#source.watch();
      await evaluated;
      return module;
    } finally {
      this.#steps++;
      // The code that awaits the import runs next.
      setImmediate(this.#source.watch);
    }
  }

  progress(): number {
    return this.#linking > 0 ? ++this.#steps : this.#steps;
  }

  async #link(specifier: string, referrer: string): Promise<ivm.Module> {
    const module = await this.#find(specifier, referrer);
    await module.instantiate(await this.#context, (name, parent) => this.#find(name, this.#names.get(parent) ?? ""));
    return module;
  }

  async #find(specifier: string, referrer: string): Promise<ivm.Module> {
    const name = String(await this.#source.resolve(specifier, referrer));
    const module = this.#by_name.get(name) ?? this.#compile(name);
    this.#by_name.set(name, module);
    return module;
  }

  async #compile(name: string): Promise<ivm.Module> {
    const module = await this.#isolate.compileModule(await this.#source.load(name), { filename: name });
    this.#names.set(module, name);
    return module;
  }
}
