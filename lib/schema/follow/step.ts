import type { TableSettings } from "../../config/mapping.ts";
import type { Ddl } from "../../model/change.ts";
import type { Table, TargetName } from "../../model/row.ts";

export type DdlOf<Action extends Ddl["action"]> = Extract<Ddl, { action: Action }>;

/** What one schema change asks of one target table. */
export interface DdlStep {
  readonly statements: readonly string[];
  /** Going on without it would leave wrong rows. */
  readonly matters?: boolean;
  /** It cannot be followed: why, and what a person can do. */
  readonly refusal?: { readonly why: string; readonly repair: string };
  /** A query for a row that it affects. If there is none, it does not matter and is not refused. */
  readonly affects?: string | undefined;
  /** It drops this column. If it is not run, the column's values are stale. */
  readonly drops?: string;
}

export const refused = (why: string, repair: string, affects?: string): DdlStep => ({
  statements: [],
  matters: true,
  refusal: { why, repair },
  affects,
});

/** A repair refuses a stream that is halted or behind. */
export const RELOAD = "load the table again, or run `tidegate verify --repair` once the stream has caught up";

/** Where a source table goes. */
export interface Destination {
  readonly name: TargetName;
  /** Undefined if the target lacks it. */
  readonly table: Table | undefined;
  readonly settings: TableSettings;
  /** Other source tables go there too. */
  readonly isShared: boolean;
  /** It keeps nothing that the source has removed. */
  readonly isMirror: boolean;
  /** It holds just what this source table holds, so what the source removes may go. */
  readonly isCopy: boolean;
}
