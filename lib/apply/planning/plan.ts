/** What goes into planning the statements for some source transactions, and what comes out. */
import type { Halt } from "../../model/errors.ts";
import type { Conflicts } from "../../model/events.ts";
import type { Row } from "../../model/row.ts";
import type { PastActions } from "../cascades/past-actions.ts";
import type { Dialect } from "../dialect.ts";
import type { Profile, Profiles } from "../tables/profile.ts";
import type { ApplyPolicy } from "../target.ts";
import type { Guesses, Write } from "./conflicts.ts";
import type { Planned } from "./single-writes.ts";

export type Transactions = readonly (readonly Row[])[];

export interface Planning {
  readonly dialect: Dialect;
  readonly profiles: Profiles;
  readonly onConflict: ApplyPolicy["onConflict"];
  readonly cascades: ApplyPolicy["cascades"];
  readonly severalLanes: boolean;
  readonly pastActions?: PastActions;
  readonly fewestToFold: number;
  /** Whether any constraint can be deferred. */
  readonly deferrable: boolean;
  /** Whether any trigger can. */
  readonly deferrableTriggers: boolean;
  /** `why` is asked only the first time that a table is reported. It gives undefined if the write is a rare exception. */
  wentSingly(profile: Profile, why: () => string | undefined): void;
}

export interface Approach {
  readonly guesses: Guesses;
  /** The tables that are not to be folded. */
  readonly singly: { has(profile: Profile): boolean };
  /** Inserts that go singly look for their key first. */
  readonly careful: boolean;
  /** The last transaction is whole, so deferred constraints are due after it. */
  readonly ends: boolean;
  /** Turns the foreign keys off for the writes that allow it. */
  readonly suspension?: { adapt(write: Write): Write } | undefined;
  /** Changes that are known to halt. */
  readonly refused?: ReadonlyMap<Row, Halt> | undefined;
  /** `Plan.actedOn` of the source transaction's earlier chunks. */
  readonly actedOn?: ReadonlyMap<string, boolean> | undefined;
}

export interface Plan {
  readonly statements: readonly Planned[];
  readonly tables: ReadonlySet<Profile>;
  /** Some write needs foreign keys on, so an action or a trigger may write rows that the plan does not show. */
  readonly usesForeignKeys: boolean;
  /** The families that a foreign key action may write to, and whether it is for a changed key. */
  readonly actedOn: ReadonlyMap<string, boolean>;
  /** The tables whose deletes run foreign key actions. */
  readonly deletedFrom: ReadonlySet<Profile>;
  /** Those that the guesses imply. The statements add the deletes that find nothing. */
  readonly conflicts: ReadonlyMap<string, Conflicts>;
  /** The statements stop at this change, which cannot be applied if they go as expected. */
  readonly doomed: { readonly row: Row; readonly halt: Halt } | undefined;
}
