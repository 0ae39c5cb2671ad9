/** Reads a reject's changes back from the lines of Tidegate's own format that were kept with it. */

import { formatSchema } from "../../config/format.ts";
import { openFile } from "../../formats/open.ts";
import type { Change, Kept } from "../../model/change.ts";
import type { Rejects } from "../../state/rejects.ts";

const FORMAT = formatSchema.parse("tidegate");

/** Those not yet replayed, a page at a time, each with the file and line that it came from. */
export async function* keptChanges(rejects: Rejects, id: string) {
  for await (const { rows, last } of rejects.toReplay(id)) {
    const lines = rows.map(({ replay }) => `${replay}`.split("\n"));
    const parsed = await parse(id, lines.map(([change]) => `${change}\n`).join(""));
    const changes = parsed.map((change) => {
      const { file = "", line = 0 } = rows[change.line - 1] ?? {};
      const kept = lines[change.line - 1]?.[1];
      return { change: { ...change, line, kept: kept ? (JSON.parse(kept) as Kept) : undefined }, file };
    });
    yield { changes, last };
  }
}

async function parse(id: string, lines: string): Promise<Change[]> {
  const bytes = Buffer.from(lines);
  const file = {
    ...{ name: `reject ${id}`, size: bytes.length, table: undefined, load: false },
    async *read() {
      yield bytes;
    },
    readRange: async (start: number, end: number) => bytes.subarray(start, end),
  };
  const { batches } = await openFile(file, { settings: FORMAT, columnsOf: () => undefined, warn: () => {} });
  const changes: Change[] = [];
  for await (const { events } of batches) changes.push(...events.filter((event) => event.kind === "change"));
  return changes;
}
