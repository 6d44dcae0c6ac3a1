// Stands in for tapable where `new Function` is forbidden. Bundle with `--alias:tapable=./plain-hooks.ts`.
type Tap = (...args: unknown[]) => unknown;

class Hook {
  protected readonly taps: Tap[] = [];
  tap = (_name: string, tap: Tap) => void this.taps.push(tap);
  tapPromise = this.tap;
}

export class SyncHook extends Hook {
  call(...args: unknown[]) {
    for (const tap of this.taps) tap(...args);
  }
}

export class AsyncSeriesHook extends Hook {
  async promise(...args: unknown[]) {
    for (const tap of this.taps) await tap(...args);
  }
}

export class AsyncSeriesWaterfallHook extends Hook {
  async promise(first: unknown, ...args: unknown[]) {
    let value = first;
    for (const tap of this.taps) value = (await tap(value, ...args)) ?? value;
    return value;
  }
}
