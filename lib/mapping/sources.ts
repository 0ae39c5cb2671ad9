/** Which source tables land in which target table. It refuses a route that would mix two tables' rows unasked. */
import { qualifiedName, type TableName } from "../model/change.ts";
import { Halt } from "../model/errors.ts";
import { fullName } from "./names.ts";

export interface Source {
  readonly table: TableName;
  /** It was read from a load file. */
  readonly load?: boolean | undefined;
  /** The first release applied it, so it keeps a route that would be refused today. */
  readonly usedByRelease?: boolean | undefined;
}

export interface RoutedSource extends Source {
  readonly target: TableName;
  /** The configuration gives it a `target`. */
  readonly explicit: boolean;
  /** It goes to the default schema because the target lacks its own. */
  readonly fallsBack: boolean;
}

/** A name that lacks a part is taken for the same table as that name with it. */
const agree = (one: string | undefined, other: string | undefined) =>
  one === undefined || other === undefined || one === other;

const sameName = ({ table: one }: Source, { table: other }: Source) =>
  one.name === other.name && agree(one.schema, other.schema);

/** A folder stands for a DMS task's database, and one task may write the load while another writes the changes. */
const sameDatabase = (one: Source, other: Source) =>
  agree(one.table.database, other.table.database) || !one.load !== !other.load;

const isGuessed = ({ fallsBack, usedByRelease }: RoutedSource) => fallsBack && !usedByRelease;

export class Sources {
  /** A source table has named the target's default schema, and lands there. */
  private carriesDefault = false;
  /** The first source table that lands there for lack of its own schema. */
  private fellBack: RoutedSource | undefined;
  private readonly byTarget = new Map<string, RoutedSource[]>();

  constructor(private readonly defaultSchema: string) {}

  add(source: RoutedSource): void {
    const { table, target, load } = source;
    this.carriesDefault ||= this.namesDefault(source);
    if (isGuessed(source)) this.fellBack ??= source;
    const others = this.of(target).filter((other) => fullName(other.table) !== fullName(table) || other.load !== load);
    this.byTarget.set(qualifiedName(target), [...others, source]);
  }

  /** Another source table that is known to share this one's target. */
  mergedWith(table: TableName, target: TableName): TableName | undefined {
    const source = { table };
    return this.of(target).find((other) => !sameName(source, other) || !sameDatabase(source, other))?.table;
  }

  refuseCollision(source: RoutedSource): void {
    const isRival = (other: Source) =>
      !sameName(source, other) || !(source.usedByRelease || sameDatabase(source, other));
    const rival = this.of(source.target).find((other) => !source.explicit && !other.explicit && isRival(other));
    if (!rival) return;
    const [first, second, target] = [fullName(rival.table), fullName(source.table), qualifiedName(source.target)];
    throw new Halt({
      code: "mapping",
      cause: `the source tables "${first}" and "${second}" would both be written to ${target}`,
      remedy: `Under "tables", give "${second}" its own "target", or skip it. To merge them, set its "target" to "${target}".`,
      table: target,
    });
  }

  /** A source that has the default schema by name keeps other tables in its other schemas, whichever comes first. */
  refuseFallback(source: RoutedSource): void {
    const earlier = this.namesDefault(source) ? this.fellBack : undefined;
    const refused = isGuessed(source) && this.carriesDefault ? source : earlier;
    if (!refused) return;
    const { table, target } = refused;
    const repair = earlier ? ` Its earlier changes went to ${qualifiedName(target)}, so reload that table.` : "";
    throw new Halt({
      code: "mapping",
      cause: `the target has no schema "${table.schema}" for table "${fullName(table)}", and "${this.defaultSchema}" stands for the source's schema of that name`,
      remedy: `Create the schema and the table (on MySQL, list it in "schemas" too), or skip "${qualifiedName(table)}" under "tables".${repair} To write it to ${qualifiedName(target)} all the same, set that as its "target".`,
      table: qualifiedName(table),
    });
  }

  private namesDefault({ table, target }: RoutedSource): boolean {
    return table.schema?.toLowerCase() === this.defaultSchema.toLowerCase() && target.schema === this.defaultSchema;
  }

  private of(target: TableName): readonly RoutedSource[] {
    return this.byTarget.get(qualifiedName(target)) ?? [];
  }
}
