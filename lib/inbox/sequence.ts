/** Order "sequence": the last number in each of a lane's names must be consecutive. */

import type { StreamSettings } from "../config/stream.ts";
import type { Halt } from "../model/errors.ts";
import { parseLogPosition } from "../model/log-position.ts";
import { parseFloor } from "./floor.ts";
import { isLoad, phaseOf } from "./loads.ts";
import { misnumbered } from "./messages.ts";
import type { FilePath } from "./names.ts";
import { compareInLane, isHexadecimal, type OrderedName, sequenceNumber } from "./order.ts";

/** The numbers of one lane's files. Its loads have a count of their own, from 1. */
export class Sequence {
  private readonly hexadecimal: boolean;

  /** A lane is decimal until one of its names has a hexadecimal letter. `known` are all its files that we know of. */
  constructor(
    known: readonly OrderedName[],
    /** The last file that has taken a number. */
    private previous: OrderedName | undefined,
    private readonly settings: StreamSettings,
  ) {
    const all = previous ? [previous, ...known] : known;
    this.hexadecimal = all.some((file) => !isLoad(file) && isHexadecimal(file.path));
  }

  /** Call it for each unread file in order. Returns whether the file took a new number, or what is wrong with it. */
  take(file: OrderedName): boolean | Halt {
    const { firstSequence } = this.settings;
    const number = this.numberOf(file.path);
    if (number === undefined) {
      return misnumbered(file.name, 'order is "sequence", and this name holds no number', "Rename it");
    }
    if (this.numberBefore(file) === number) {
      return misnumbered(file.name, `number ${number} is already taken by ${this.previous?.name}`, "Rename it");
    }
    if (this.previous && compareInLane(this.previous, file) > 0) return false;
    if (!isLoad(file) && number < firstSequence) {
      const cause = `its number is below firstSequence, which is ${firstSequence}`;
      return misnumbered(file.name, cause, `Set firstSequence to ${number}, or startAt to the first file to read`);
    }
    this.previous = file;
    return true;
  }

  /** The first of these unread files that comes after a gap, and the number that is missing. */
  findGap(files: readonly OrderedName[]): { index: number; missing: bigint } | undefined {
    for (const [index, file] of files.entries()) {
      const number = this.numberOf(file.path);
      if (number === undefined) continue;
      const missing = this.expected(file);
      if (number > missing) return { index, missing };
      this.previous = file;
    }
    return undefined;
  }

  private numberOf(path: FilePath): bigint | undefined {
    return sequenceNumber(path, this.hexadecimal);
  }

  private numberBefore({ path }: OrderedName): bigint | undefined {
    const { previous } = this;
    return previous && phaseOf(previous.path) === phaseOf(path) ? this.numberOf(previous.path) : undefined;
  }

  private expected(file: OrderedName): bigint {
    const first = isLoad(file) ? 1n : BigInt(this.settings.firstSequence);
    const next = (this.numberBefore(file) ?? -1n) + 1n;
    return [next, this.numberAtFloor(file.path) ?? 0n].reduce((most, each) => (each > most ? each : most), first);
  }

  /** No number below `startAt` is waited for. */
  private numberAtFloor(path: FilePath): bigint | undefined {
    if (this.settings.startAt === undefined || parseLogPosition(this.settings.startAt)) return undefined;
    const { floor, time } = parseFloor(this.settings.startAt);
    const givesNumber = phaseOf(floor) === phaseOf(path) && (time === undefined || floor.title === path.title);
    return givesNumber ? this.numberOf(floor) : undefined;
  }
}
