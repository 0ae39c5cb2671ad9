/**
 * Resuming in the middle of a file. A container gives each batch the point at which it starts, and the cursor keeps it.
 * The next reading goes up to its first events as usual, which settles what the file's head decides, and then skips there.
 */
import type { Restart, SeekPoint } from "../model/token.ts";
import type { Checksum } from "./checksum.ts";

/** Less than this is parsed again in no time. */
const FEWEST_BYTES = 256 * 1024;

/** What a container yields while it skips, so that the run can look at its deadline. */
export const SKIPPING = { events: [], checksumAt: () => "" } as const;

/** How one reading of a file notes where it is, and skips to where an earlier one was. */
export class Seeker {
  private readonly states = new Map<string, object>();

  constructor(private target?: SeekPoint) {}

  state<T extends object>(name: string, initial: T): T {
    if (!this.states.has(name)) this.states.set(name, initial);
    return this.states.get(name) as T;
  }

  /** Ask before reading the record that starts there. */
  pointAt(point: Omit<SeekPoint, "readers">, bytesBefore: number): SeekPoint | undefined {
    if (bytesBefore < FEWEST_BYTES) return undefined;
    const readers = this.states.size > 0 ? JSON.stringify([...this.states]) : undefined;
    return { ...point, readers };
  }

  /**
   * The point to skip to, once, if it lies beyond `reached`. The readers' states are then those of that point.
   * `needsRestart` is for a container that cannot keep up its checksum while it skips.
   */
  take(reached: number, needsRestart = false): SeekPoint | undefined {
    const point = this.target;
    this.target = undefined;
    if (!point || point.offset <= reached || (needsRestart && !point.from)) return undefined;
    for (const [name, saved] of JSON.parse(point.readers ?? "[]")) {
      const state = this.state<Record<string, unknown>>(name, {});
      for (const key of Object.keys(state)) state[key] = undefined;
      Object.assign(state, saved);
    }
    return point;
  }
}

/**
 * A small JSON object for a reader to change as it goes, which a seek restores. Whatever a reader learns from a record
 * after the first, and needs for a later one, belongs in it.
 */
export const remembered = <T extends object>(file: { readonly seeker?: Seeker }, name: string, initial: T): T =>
  file.seeker?.state(name, initial) ?? initial;

type RestartOffset = Omit<Restart, "checksum">;

/** A checksum is saved only as far as its last whole block, so reading restarts at a place before that block's end. */
export class Restarts {
  private readonly places: { readonly place: RestartOffset; readonly length: number }[] = [];

  /** Takes each place that reading could restart at, in order. Returns the way back to the checksum there. */
  at(place: RestartOffset, checksum: Checksum): Restart {
    const { places } = this;
    places.push({ place, length: checksum.length });
    while (places[1] && places[1].length <= checksum.tagged) places.shift();
    const [first = { place, length: checksum.length }] = places;
    return { ...first.place, checksum: checksum.saved(first.length) };
  }
}
