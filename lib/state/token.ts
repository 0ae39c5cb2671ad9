/** A stream's restart token, and what is kept beside it: its pause, halt, directives and facts. */
import { isDeepStrictEqual } from "node:util";
import type { Result, Statement, Text } from "../apply/session.ts";
import type { FactChanges, Progress, StreamState } from "../apply/target.ts";
import { Fenced, type HaltDetails } from "../model/errors.ts";
import { type Cursor, type Directive, type Fence, TOKEN_VERSION } from "../model/token.ts";
import { laneFacts } from "./lane-facts.ts";
import { parsePartitions, type StoredPartition, selectPartitions, spentFact } from "./partitions.ts";
import { type Field, isoTime, madeByNewerRelease, type StreamTables } from "./tables.ts";

export interface StoredState extends StreamState {
  /** When it last committed, halted or was operated on. Undefined if it has never run. */
  readonly updatedAt: string | undefined;
  /** Empty for a stream that has only ever had one. */
  readonly partitions: readonly StoredPartition[];
  /** Those of the stream, its partitions and its lanes. `halt` is the first. */
  readonly halts: readonly HaltDetails[];
  /** The one that is kept with the stream's own fence. */
  readonly ownHalt: HaltDetails | undefined;
}

/** What is left out stays as it is, and null clears. */
export interface TokenChange {
  readonly fence?: Fence;
  readonly paused?: boolean;
  readonly directives?: readonly Directive[];
  readonly halt?: HaltDetails | null | undefined;
  readonly rule?: null | undefined;
  /** Undefined drops a lane's cursor. */
  readonly cursors?: ReadonlyMap<string, Cursor | undefined>;
  readonly facts?: FactChanges | undefined;
}

const parse = <T>(json: Text | undefined): T | undefined => (json ? JSON.parse(json) : undefined);

const parseDirectives = (json: Text | undefined): Directive[] => parse(json) ?? [];

/** Each partition finds a halt of the whole stream for itself. */
const distinct = (halts: readonly HaltDetails[]): HaltDetails[] => [
  ...new Map(halts.map((halt) => [JSON.stringify([halt.code, halt.file, halt.line, halt.cause]), halt])).values(),
];

export const fenced = ({ stream }: StreamTables): Fenced =>
  new Fenced(`another runner or an operator has moved the restart token of stream "${stream}"`);

export const addStream = (tables: StreamTables): Statement[] =>
  tables.merge({ table: "streams", key: ["stream"], columns: ["token_version"], existing: "keep" }, [[TOKEN_VERSION]]);

/** Waits for any commit in flight, and then keeps other runners and operators out. */
export const lockFence = (tables: StreamTables): Statement =>
  tables.prepared(
    `SELECT epoch, commit_number, directives FROM ${tables.name("streams")} WHERE stream = $1 FOR UPDATE`,
  );

/** Takes the result of `lockFence`, and returns the directives as they are under that lock. */
export function checkFence(tables: StreamTables, { rows: [row] }: Result, fence: Fence): readonly Directive[] {
  if (row && Number(row[0]) === fence.epoch && Number(row[1]) === fence.commit) return parseDirectives(row[2]);
  throw fenced(tables);
}

/** The fence and the cursors come from one statement, so that they are of one commit even without a lock. */
export const selectState = (tables: StreamTables): Statement[] =>
  [
    `SELECT NULL, NULL, epoch, commit_number, token_version, rule_state, CASE WHEN paused THEN 1 ELSE 0 END,
       directives, halt, updated_at FROM ${tables.name("streams")} WHERE stream = $1
     UNION ALL SELECT lane, cursor_state, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL
       FROM ${tables.name("lanes")} WHERE stream = $1`,
    `SELECT source_table FROM ${tables.name("totals")} WHERE stream = $1 AND applied > 0`,
    `SELECT name, value FROM ${tables.name("facts")} WHERE stream = $1`,
  ]
    .map((sql) => tables.statement(sql))
    .concat(selectPartitions(tables));

/** Takes the results of `selectState`, which stop at the first table that is missing. */
export function parseState({ stream }: StreamTables, [token, totals, named, fences]: readonly Result[]): StoredState {
  const rows = token?.rows ?? [];
  const [, , epoch = 0, commit = 0, version, rule, paused, directives, halt, updatedAt] =
    rows.find(([lane]) => lane === null) ?? [];
  if (Number(version) > TOKEN_VERSION) throw madeByNewerRelease(`the restart token of stream "${stream}"`);
  const fence = { epoch: Number(epoch), commit: Number(commit) };
  const lanes = rows.flatMap(([lane, cursor]) => (cursor ? [[lane as string, parse(cursor) as Cursor] as const] : []));
  // Until the table of facts exists, only the first release can have committed.
  const { startedByRelease = !named && fence.epoch + fence.commit > 0, ...facts } = Object.fromEntries(
    named?.rows.map(([name, value]) => [name, parse(value)]) ?? [],
  );
  const partitions = parsePartitions(fences);
  const ownHalt = parse<HaltDetails>(halt);
  const stored = [ownHalt, ...partitions.map((each) => each.halt), ...laneFacts("halt", facts).values()];
  const halts = distinct(stored.filter((each) => each !== undefined));
  return {
    token: {
      version: TOKEN_VERSION,
      ...fence,
      lanes: new Map(lanes.sort(([one], [other]) => (one < other ? -1 : 1))),
      rule: parse(rule),
    },
    paused: paused === "1",
    directives: parseDirectives(directives).filter((directive) => !facts[spentFact(directive)]),
    sourceTables: totals?.rows.map(([table]) => table as string) ?? [],
    halt: halts[0],
    halts,
    ownHalt,
    partitions,
    startedByRelease,
    facts,
    updatedAt: updatedAt ? [isoTime(updatedAt), ...partitions.map((each) => each.updatedAt)].sort().at(-1) : undefined,
  };
}

export const saveCursorsAndFacts = (
  tables: StreamTables,
  { cursors, facts }: Pick<TokenChange, "cursors" | "facts">,
) => [
  ...tables.saveJson("lanes", "lane", "cursor_state", cursors ?? []),
  ...tables.saveJson("facts", "name", "value", Object.entries(facts ?? {})),
];

/** A commit's change, made only if the token is still at `fence`. To spend any, `directives` must be read under its lock. */
export function advanceToken(
  tables: StreamTables,
  { epoch, commit }: Fence,
  { rule, spentDirectives }: Progress,
  directives: readonly Directive[],
): Statement {
  const isLeft = (one: Directive) => !spentDirectives.some((spent) => isDeepStrictEqual(one, spent));
  const left = spentDirectives.length > 0 ? JSON.stringify(directives.filter(isLeft)) : undefined;
  const sql = `UPDATE ${tables.name("streams")} SET commit_number = commit_number + 1, token_version = $4, rule_state = $5,
    directives = COALESCE($6, directives), halt = NULL, updated_at = CURRENT_TIMESTAMP(6)
    WHERE stream = $1 AND epoch = $2 AND commit_number = $3`;
  return tables.prepared(sql, epoch, commit, TOKEN_VERSION, rule && JSON.stringify(rule), left);
}

/** Any change but a commit's. */
export function changeToken(tables: StreamTables, change: TokenChange): Statement[] {
  const { fence, paused, directives, halt, rule } = change;
  const columns = Object.entries<Field | null>({
    epoch: fence?.epoch,
    commit_number: fence?.commit,
    paused: paused === undefined ? undefined : Number(paused),
    directives: directives && JSON.stringify(directives),
    halt: halt && JSON.stringify(halt),
    rule_state: rule,
  }).filter(([, value]) => value !== undefined);
  const sets = [...columns.map(([name], at) => `${name} = $${at + 2}`), "updated_at = CURRENT_TIMESTAMP(6)"];
  const update = tables.statement(
    `UPDATE ${tables.name("streams")} SET ${sets.join(", ")} WHERE stream = $1`,
    ...columns.map(([, value]) => value ?? undefined),
  );
  return [update, ...saveCursorsAndFacts(tables, change)];
}
