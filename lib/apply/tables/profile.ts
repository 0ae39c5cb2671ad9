/** What the catalog proves about writing to one table, under one stream's policy. */
import { qualifiedName } from "../../model/change.ts";
import type { Catalog, Table } from "../../model/row.ts";
import type { TargetCatalog, TargetTable, Trigger, WriteOp } from "../facts.ts";
import { comparesAsText } from "../keys.ts";
import type { ApplyPolicy } from "../target.ts";
import { Relations } from "./relations.ts";

type Constraints = NonNullable<ApplyPolicy["constraints"]>;

/** One end of a foreign key. Both ends have the same `name`. */
export interface Link {
  readonly name: string;
  readonly columns: readonly number[];
}

export interface ParentLink extends Link {
  readonly family: string;
  /** The fingerprints of both ends can be compared. */
  readonly comparable: boolean;
}

export interface Profile {
  readonly table: TargetTable;
  readonly name: string;
  /** Shared by the tables that foreign keys or sequences tie together. */
  readonly component: string;
  /** Lower for a parent than for its children. */
  readonly rank: number;
  /** Whether foreign keys must be on or off while it is written to. Undefined if that makes no difference. */
  readonly foreignKeys: "on" | "off" | undefined;
  readonly triggers: readonly Trigger[];
  /** The operations that run one of the triggers. */
  readonly firedBy: ReadonlySet<string>;
  /** A trigger may change or drop a write, so a row count proves nothing. */
  readonly intercepted: boolean;
  /** The tables that a delete or a key change may also write to. */
  readonly cascades: readonly TargetTable[];
  /** The triggers of those tables. */
  readonly cascadeTriggers: readonly Trigger[];
  /** Its own columns that such a write to another table may change. */
  readonly cascaded: readonly number[];
  /** The database refuses a second row with the same key, at once. */
  readonly uniqueKey: boolean;
  /** Rows with different keys may collide. */
  readonly collides: boolean;
  /** The other unique keys whose values a set-based update can be seen to take safely. */
  readonly uniques: readonly (readonly number[])[];
  readonly parents: readonly ParentLink[];
  readonly children: readonly Link[];
  /** Columns that a set-based update must leave as they are. */
  readonly frozen: readonly number[];
  /** Columns of which every value has to be written, and none folded away. */
  readonly pinned: ReadonlySet<number>;
  /** Columns that an update which keeps its key has reason to set. */
  readonly settable: readonly number[];
}

const linkName = (family: string, columns: readonly string[]) => JSON.stringify([family, columns]);
const indexOf = (table: TargetTable, name: string) => table.columns.findIndex((column) => column.name === name);
const within = (some: readonly number[], all: readonly number[]) => some.every((column) => all.includes(column));

function parentLinks(table: TargetTable, relations: Relations): ParentLink[] {
  return table.references.map(({ columns, parent: family, parentColumns }) => {
    const parent = relations.table(family);
    const theirs = parent ? parentColumns.map((name) => indexOf(parent, name)) : [];
    const comparable = parent !== undefined && comparesAsText({ child: table, columns, parent, parentColumns: theirs });
    return { name: linkName(family, parentColumns), columns, family, comparable };
  });
}

function childLinks(table: TargetTable, relations: Relations): Link[] {
  const links = relations.referrers(table.family).map(({ reference: { parentColumns } }) => ({
    name: linkName(table.family, parentColumns),
    columns: parentColumns.map((name) => indexOf(table, name)),
  }));
  return [...new Map(links.map((link) => [link.name, link])).values()];
}

function columnRoles(table: TargetTable, parents: readonly Link[], children: readonly Link[]) {
  const columnsOf = (list: readonly { columns: readonly number[] }[]) => list.flatMap((item) => item.columns);
  const constrained = columnsOf([...table.uniques, ...parents, ...children]);
  const odd = columnsOf(table.uniques.filter((unique) => !unique.plain));
  const indirect = odd.length > 0 || constrained.some((column) => table.columns[column]?.generated);
  const fixed = table.columns.flatMap((column, at) => (column.fixed ? [at] : []));
  const held = new Set([...fixed, ...odd, ...columnsOf(children), ...(indirect ? table.inputs : [])]);
  const changeable = table.columns.flatMap((column, at) =>
    column.generated || (column.exact && table.key.includes(at)) ? [] : [at],
  );
  return {
    frozen: changeable.filter((column) => held.has(column)),
    pinned: new Set([...held, ...constrained, ...table.key, ...table.inputs, ...table.unvettable]),
    settable: changeable.filter((column) => !fixed.includes(column)),
  };
}

function profileOf(table: TargetTable, relations: Relations, constraints: Constraints): Profile {
  const active = (trigger: Trigger) => trigger.under === "both" || trigger.under === constraints;
  const triggers = table.triggers.filter(active);
  const cascades = relations.cascadesFrom(table.family);
  const parents = constraints === "enforce" ? parentLinks(table, relations) : [];
  const children = childLinks(table, relations);
  const immediate = table.uniques.filter((unique) => unique.plain && !unique.deferrable);
  const others = table.uniques.filter((unique) => !(unique.plain && within(table.key, unique.columns)));
  const callsFunction = table.columns.some((column) => column.omitted === "function");
  const isPlain = parents.length + children.length + table.triggers.length === 0 && !callsFunction;
  return {
    table,
    foreignKeys: isPlain && !table.needsEnforcement ? undefined : "on",
    name: qualifiedName(table),
    component: relations.component(table.family),
    rank: relations.rank(table.family),
    triggers,
    firedBy: new Set(triggers.flatMap((trigger) => trigger.ops)),
    intercepted: triggers.some((trigger) => trigger.intercepts),
    cascades,
    cascadeTriggers: cascades.flatMap((reached) => reached.triggers.filter(active)),
    cascaded: constraints === "enforce" ? table.references.flatMap((each) => (each.cascades ? each.columns : [])) : [],
    uniqueKey: table.whereNull !== undefined || immediate.some((unique) => within(unique.columns, table.key)),
    collides: others.length > 0,
    uniques: others.filter((unique) => immediate.includes(unique)).map((unique) => unique.columns),
    parents,
    children,
    ...columnRoles(table, parents, children),
  };
}

const suspended = new WeakMap<Profile, Profile>();

/** The table while its foreign keys are off. They then put no order on its changes, so more of them fold. */
export function suspendedProfile(profile: Profile): Profile {
  let known = suspended.get(profile);
  if (!known) {
    const unlinked = { parents: [], children: [], cascades: [], cascadeTriggers: [] };
    known = { ...profile, ...unlinked, ...columnRoles(profile.table, [], []), foreignKeys: "off" };
    suspended.set(profile, known);
  }
  return known;
}

export type Profiles = (table: Table) => Profile;

/** The catalog and its tables must be those that a target's `readCatalog` gave. */
export function profilesOf(catalog: Catalog, constraints: Constraints = "enforce"): Profiles {
  const relations = new Relations((catalog as TargetCatalog).tables, constraints === "enforce");
  const known = new Map<Table, Profile>();
  return (table) => {
    let profile = known.get(table);
    if (!profile) {
      profile = profileOf(table as TargetTable, relations, constraints);
      known.set(table, profile);
    }
    return profile;
  };
}

const ROW_OPS: readonly WriteOp[] = ["insert", "update", "delete"];

export function triggerReason({ triggers }: Profile): string | undefined {
  const trigger = triggers.find((each) => each.ops.some((op) => ROW_OPS.includes(op)));
  const ops = ROW_OPS.filter((op) => trigger?.ops.includes(op)).map((op) => `${op}s`);
  return trigger && `its ${new Intl.ListFormat("en-GB").format(ops)} run ${trigger.name}`;
}

export function keyReason({ table }: Profile): string | undefined {
  if (table.key.length === 0) return "it has no key, so each update and delete has to look for its row";
  const opaque = table.key.map((column) => table.columns[column]).find((column) => !column?.fingerprint);
  return opaque && `only the database can compare values of its key column "${opaque.name}"`;
}

export const refersToItself = ({ parents, table }: Profile): boolean =>
  parents.some((link) => link.family === table.family);

export function deleteReason(profile: Profile): string | undefined {
  if (profile.cascades.length > 0) return "a foreign key with an action refers to it, so its deletes keep their place";
  return refersToItself(profile) ? "it refers to itself, so its deletes keep their place" : undefined;
}
