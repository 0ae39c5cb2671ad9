/** Many unrelated tables, a folder for each, applied over a slow link with one partition and with several. */
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { withLatency } from "./latency.ts";
import type { Contender } from "./race.ts";
import { tidegate } from "./tidegate.ts";
import type { Table, Workload } from "./workload.ts";

const TABLES = 16;
const DELAY_MS = 5;

/** Each transaction inserts one row. */
export function manyTables(size: number): Workload {
  const columns = { id: "integer", amount: "integer", note: "varchar(40)" };
  const tables = Array.from({ length: TABLES }, (_, at): Table => ({ name: `t${at}_rows`, keyed: true, columns }));
  const transactions = Array.from({ length: size }, (_, id) => [
    { op: "insert" as const, table: tables[id % TABLES] as Table, row: [id, id % 977, `note ${id}`] },
  ]);
  return { name: "many tables", tables, transactions };
}

export function withPartitions(parallel: number, files: string, scratch: string): Contender {
  const config = join(scratch, `parallel-${parallel}.json`);
  writeFileSync(config, JSON.stringify({ streams: { many: { parallel, commit: { rowLimit: 100 } } } }));
  return {
    name: `Tidegate, parallel: ${parallel}`,
    run: (url) =>
      withLatency(url, DELAY_MS, (proxy) => tidegate(files, proxy, { flags: ["--config", config] })).then(
        () => undefined,
      ),
  };
}
