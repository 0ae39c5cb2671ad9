/**
 * The fences of a stream with several partitions. Each has its own commit number, rule state and halt, and they share
 * the stream's epoch, cursors and directives. Whoever locks both takes the stream's row first, so a partition's commit
 * never touches that row.
 */
import { createHash } from "node:crypto";
import type { Result, Statement } from "../apply/session.ts";
import type { Progress } from "../apply/target.ts";
import type { HaltDetails } from "../model/errors.ts";
import type { Directive, Fence, Token } from "../model/token.ts";
import { isoTime, type StreamTables } from "./tables.ts";

export interface StoredPartition {
  readonly name: string;
  readonly commit: number;
  readonly rule: Token["rule"];
  readonly halt: HaltDetails | undefined;
  readonly updatedAt: string;
}

const ONE = "WHERE stream = $1 AND name = $2";
const TOUCHED = "updated_at = CURRENT_TIMESTAMP(6)";

export const addPartition = (tables: StreamTables, name: string): Statement[] =>
  tables.merge({ table: "partitions", key: ["stream", "name"], columns: ["commit_number"], existing: "keep" }, [
    [name, 0],
  ]);

/** Waits for the partition's commit in flight, and then keeps other runners and operators out. */
export const lockPartition = (tables: StreamTables, name: string): Statement =>
  tables.prepared(`SELECT commit_number FROM ${tables.name("partitions")} ${ONE} FOR UPDATE`, name);

export const lockPartitions = (tables: StreamTables): Statement =>
  tables.statement(`SELECT name FROM ${tables.name("partitions")} WHERE stream = $1 ORDER BY name FOR UPDATE`);

export const selectPartitions = (tables: StreamTables): Statement =>
  tables.statement(
    `SELECT name, commit_number, rule_state, halt, updated_at FROM ${tables.name("partitions")} WHERE stream = $1`,
  );

export const parsePartitions = (result: Result | undefined): StoredPartition[] =>
  (result?.rows ?? [])
    .map(([name, commit, rule, halt, updatedAt]) => ({
      name: name as string,
      commit: Number(commit),
      rule: rule ? JSON.parse(rule) : undefined,
      halt: halt ? JSON.parse(halt) : undefined,
      updatedAt: isoTime(updatedAt),
    }))
    .sort((one, other) => one.name.localeCompare(other.name, "en", { numeric: true }));

const SPENT = "spent:";

/** The name of the fact by which a partition records that it has acted on a directive. */
export const spentFact = (directive: Directive): string =>
  SPENT + createHash("sha256").update(JSON.stringify(directive)).digest("base64url");

/** For when the stream's directives are stored again, without the spent ones. */
export const forgetSpent = (tables: StreamTables): Statement =>
  tables.statement(`DELETE FROM ${tables.name("facts")} WHERE stream = $1 AND name LIKE '${SPENT}%'`);

export const markSpent = (tables: StreamTables, directives: readonly Directive[]): Statement[] =>
  tables.saveJson(
    "facts",
    "name",
    "value",
    directives.map((spent) => [spentFact(spent), true]),
  );

/** A commit's change, made only if the partition is still at `fence`. */
export function advancePartition(tables: StreamTables, name: string, { commit }: Fence, { rule }: Progress): Statement {
  const sql = `UPDATE ${tables.name("partitions")} SET commit_number = commit_number + 1, rule_state = $4, halt = NULL,
    ${TOUCHED} ${ONE} AND commit_number = $3`;
  return tables.prepared(sql, name, commit, rule && JSON.stringify(rule));
}

export const savePartitionHalt = (tables: StreamTables, name: string, halt: HaltDetails | undefined): Statement =>
  tables.statement(
    `UPDATE ${tables.name("partitions")} SET halt = $3, ${TOUCHED} ${ONE}`,
    name,
    halt && JSON.stringify(halt),
  );

/** Stops their runners from committing until they have read the stream again. */
export function raiseFences(tables: StreamTables, names: readonly string[] | "all"): Statement[] {
  const sql = `UPDATE ${tables.name("partitions")} SET commit_number = commit_number + 1 WHERE stream = $1`;
  return names === "all" ? [tables.statement(sql)] : tables.among(`${sql} AND name IN`, names);
}

export const clearPartitions = (tables: StreamTables, column: "halt" | "rule_state"): Statement =>
  tables.statement(`UPDATE ${tables.name("partitions")} SET ${column} = NULL WHERE stream = $1`);
