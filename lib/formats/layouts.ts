import type { Layout } from "../model/change.ts";
import { Halt } from "../model/errors.ts";
import { detached } from "../values/text.ts";
import { LIMITS, tooManyColumns } from "./limits.ts";

/** Remembers values by a text key. It starts afresh once its keys fill `budget` characters, which bounds its memory. */
export class Memo<T> {
  private readonly values = new Map<string, T>();
  private spent = 0;

  constructor(private readonly budget = 2_000_000) {}

  get(key: string, make: () => T): T {
    const known = this.values.get(key);
    if (known !== undefined) return known;
    const made = make();
    if (this.spent > this.budget) {
      this.values.clear();
      this.spent = 0;
    }
    this.spent += key.length + 100;
    this.values.set(detached(key), made);
    return made;
  }
}

const layouts = new Memo<Layout>();

/**
 * The one object for all equal layouts, across files. Halts on a repeated column, or too many.
 * Decoders cannot be compared, so `decoding` has to name whatever else they depend on.
 */
export function internLayout(layout: Layout, decoding = ""): Layout {
  if (layout.columns.length > LIMITS.columns) throw tooManyColumns();
  const json = JSON.stringify(layout);
  return layouts.get(decoding + json, () => {
    refuseRepeats(layout);
    const copy: Layout = JSON.parse(json);
    const columns = copy.columns.map((column, index) => {
      const decoder = layout.columns[index]?.decoder;
      return decoder ? { ...column, decoder } : column;
    });
    return { ...copy, table: { ...copy.table, schema: copy.table.schema }, columns };
  });
}

function refuseRepeats({ columns }: Layout): void {
  const seen = new Set<string>();
  for (const { name } of columns) {
    if (seen.has(name)) {
      throw new Halt({
        code: "unreadable-file",
        cause: `column ${JSON.stringify(name)} is given twice`,
        remedy: "Remove or rename one of the two, and replace the file.",
        column: name,
      });
    }
    seen.add(name);
  }
}
