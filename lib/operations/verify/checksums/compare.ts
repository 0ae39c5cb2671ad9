/** Compares sums over ranges of keys, and divides the ranges that differ until it can name keys. */
import type { Text } from "../../../apply/session.ts";
import { type Axis, EVERY_HASH, type KeyRange, partsOf } from "./ranges.ts";
import type { KeyedSum, Relation, Sum } from "./relation.ts";

export interface Found {
  /** The target lacks the row, has one too many, or has other values under its key. */
  readonly kind: "missing" | "extra" | "changed";
  readonly key: readonly Text[];
  readonly sourceRows: number;
  readonly targetRows: number;
  /** Indexes of the columns that differ, where each side has one row. */
  readonly columns: readonly number[];
}

const NOTHING: Sum = { rows: 0, checksum: 0n };

/** Both sides work at once. A fault is thrown only when neither is still busy. */
async function allSettled<T>(tasks: readonly Promise<T>[]): Promise<T[]> {
  await Promise.allSettled(tasks);
  return Promise.all(tasks);
}

function added<S extends Sum>(lists: readonly (readonly [bigint, S][])[]): Map<bigint, S> {
  const sums = new Map<bigint, S>();
  for (const [at, sum] of lists.flat()) {
    const { rows, checksum } = sums.get(at) ?? NOTHING;
    sums.set(at, { ...sum, rows: rows + sum.rows, checksum: checksum + sum.checksum });
  }
  return sums;
}

class Sums<S extends Sum> {
  constructor(
    readonly source: ReadonlyMap<bigint, S>,
    readonly target: ReadonlyMap<bigint, S>,
  ) {}

  get all(): bigint[] {
    return [...new Set([...this.source.keys(), ...this.target.keys()])];
  }

  get differing(): bigint[] {
    return this.all.filter((at) => {
      const [source = NOTHING, target = NOTHING] = [this.source.get(at), this.target.get(at)];
      return source.rows !== target.rows || source.checksum !== target.checksum;
    });
  }

  sizesOf(places: readonly bigint[]): Map<bigint, number> {
    return new Map(places.map((at) => [at, Math.max(this.source.get(at)?.rows ?? 0, this.target.get(at)?.rows ?? 0)]));
  }
}

const rowsIn = (sums: ReadonlyMap<bigint, Sum>) => [...sums.values()].reduce((total, { rows }) => total + rows, 0);

const inKeyOrder = (one: Found, other: Found) =>
  one.key.join().localeCompare(other.key.join(), "en", { numeric: true });

/** Stops looking for keys once it has `wanted` of them. Rows are always counted to the end. */
export async function compareRelations(sources: readonly Relation[], target: Relation, axis: Axis, wanted: number) {
  const result = { sourceRows: 0, targetRows: 0, equal: true, found: [] as Found[] };

  async function sum<S extends Sum>(from: readonly Relation[], read: (relation: Relation) => Promise<[bigint, S][]>) {
    const [ofTarget = [], ...ofSources] = await allSettled([target, ...from].map(read));
    return new Sums(added(ofSources), added([ofTarget]));
  }

  const byBucket = (from: readonly Relation[], range: KeyRange) => sum(from, (relation) => relation.sumByBucket(range));

  /** Divides the range until each `where` can be judged within it. */
  async function cover(range: KeyRange, small: boolean): Promise<void> {
    const filtered = await allSettled(sources.map((source) => source.filteredWithin(range, small)));
    if (filtered.every((source) => source !== undefined)) return compare(filtered, range);
    const sums = await byBucket(sources, range);
    for (const part of partsOf(range, sums.sizesOf(sums.all))) await cover(part.range, part.small);
  }

  async function compare(from: readonly Relation[], range: KeyRange): Promise<void> {
    const sums = await byBucket(from, range);
    result.sourceRows += rowsIn(sums.source);
    result.targetRows += rowsIn(sums.target);
    result.equal &&= sums.differing.length === 0;
    await bisect(from, range, sums);
  }

  async function bisect(from: readonly Relation[], whole: KeyRange, sums: Sums<Sum>): Promise<void> {
    for (const { range, small } of partsOf(whole, sums.sizesOf(sums.differing))) {
      if (result.found.length >= wanted) return;
      await (small ? listKeys(from, range) : bisect(from, range, await byBucket(from, range)));
    }
  }

  async function listKeys(from: readonly Relation[], range: KeyRange): Promise<void> {
    const sums = await sum(from, (relation) => relation.sumByKey(range));
    const chosen = sums.differing
      .map((hash) => ({ hash, ...describe(sums.source.get(hash), sums.target.get(hash)) }))
      .sort(inKeyOrder)
      .slice(0, wanted - result.found.length);
    const changed = chosen.filter((one) => one.sourceRows === 1 && one.targetRows === 1).map(({ hash }) => hash);
    const fields =
      changed.length === 0 ? [] : [target, ...from].map((relation) => relation.fieldsByKey(range, changed));
    const [ofTarget, ...ofSources] = await allSettled(fields);
    const [theirs, ours] = [new Map(ofSources.flat()), new Map(ofTarget)];
    for (const { hash, ...found } of chosen) {
      const columns = theirs.get(hash)?.flatMap((field, at) => (field === ours.get(hash)?.[at] ? [] : at)) ?? [];
      result.found.push({ ...found, columns });
    }
  }

  await cover(axis === "hash" ? EVERY_HASH : await everyNumber([...sources, target]), false);
  return result;
}

async function everyNumber(relations: readonly Relation[]): Promise<KeyRange> {
  const extremes = (await allSettled(relations.map((relation) => relation.extremes()))).flat();
  const sorted = extremes.sort((one, other) => Number(one - other));
  return { axis: "number", low: sorted[0] ?? 0n, high: sorted.at(-1) ?? 0n, limits: [] };
}

function describe(source: KeyedSum | undefined, target: KeyedSum | undefined): Found {
  const [sourceRows, targetRows] = [source?.rows ?? 0, target?.rows ?? 0];
  const kind = sourceRows === targetRows ? "changed" : sourceRows > targetRows ? "missing" : "extra";
  return { kind, key: (source ?? target)?.key ?? [], sourceRows, targetRows, columns: [] };
}
