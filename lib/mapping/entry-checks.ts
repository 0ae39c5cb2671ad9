/** Finds keys of `tables` that match no table, whose `skip`, filter or masks would do nothing in silence. */
import type { TableName } from "../model/change.ts";
import type { Catalog } from "../model/row.ts";
import type { Warn } from "./checks.ts";
import { entryKeys, fullName } from "./names.ts";
import { lettersOf, type MappingSettings, sameName } from "./settings.ts";

const stemOf = (name: string) => lettersOf(name).replace(/s$/, "");

export class EntryChecks {
  private readonly unmatched: Set<string>;

  constructor(
    private readonly settings: MappingSettings,
    private readonly catalog: Catalog | undefined,
    private readonly warn: Warn,
  ) {
    this.unmatched = new Set(Object.keys(settings.tables));
  }

  /** A key may be for a table that has had no change yet, so a run warns only of a near miss. */
  learn(source: TableName): void {
    const keys = entryKeys(source, this.settings, this.catalog?.defaultSchema);
    for (const key of keys) this.unmatched.delete(key);
    if (keys.some((key) => !key.includes("*"))) return;
    for (const key of this.unmatched) {
      if (key.includes("*") || !this.isNearMiss(key, source)) continue;
      const cause = `"${key}" under "tables" does not match the table "${fullName(source)}", so its settings are not used for it`;
      this.warn("unmatched-table", `${cause}. If it is meant to, correct it.`);
    }
  }

  endOfInput(): void {
    for (const key of this.unmatched) {
      this.warn(
        "unmatched-table",
        `"${key}" under "tables" matches no table in these files. If it should, correct it.`,
      );
    }
  }

  private isNearMiss(key: string, source: TableName): boolean {
    const [name = "", schema, database] = key.split(".").reverse();
    if (!sameName(name, source.name))
      return stemOf(name) === stemOf(source.name) && !this.catalog?.tables.some((table) => sameName(table.name, name));
    // The key has a part that the files do not give, or the database in place of the schema.
    if (database !== undefined) return source.database === undefined;
    return source.schema === undefined || sameName(schema ?? "", source.database ?? "");
  }
}
