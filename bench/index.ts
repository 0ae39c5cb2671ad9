// Tidegate beside its peers, in one run. Prints Markdown, as docs/performance.md has it.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { cpus, tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { Argument, program } from "commander";
import { buildBundle, bundles, isStale } from "../scripts/bundles.ts";
import { barChart } from "./chart.ts";
import { expressionShare, loadTime, roundTrips } from "./costs.ts";
import { writeDebezium } from "./debezium.ts";
import { writeDmsCsv, writeWal2json } from "./files.ts";
import { withLatency } from "./latency.ts";
import { fullLoad, loadData, psqlCopy, writeLoad } from "./loads.ts";
import { modeContenders } from "./modes.ts";
import * as mysql from "./mysql.ts";
import { manyTables, withPartitions } from "./partitions.ts";
import * as postgres from "./postgres.ts";
import { type Arena, type Contender, race, type Standing, tabulate, whole } from "./race.ts";
import { tidegate } from "./tidegate.ts";
import { changesIn, orders, pgbench } from "./workload.ts";

const PARTS = {
  postgres: racePostgres,
  constraints: raceConstraints,
  "row-limit": raceRowLimits,
  partitions: racePartitions,
  modes: raceModes,
  debezium: raceDebezium,
  mysql: raceMysql,
  loads: raceLoads,
  costs,
};
type Part = keyof typeof PARTS;

program
  .name("npm run bench --")
  .addArgument(new Argument("[parts...]", "what to measure (default: all)").choices(Object.keys(PARTS)))
  .option("--size <transactions>", "source transactions", Number, 100_000)
  .option("--rounds <count>", "runs of each applier, of which the median counts", Number, 5)
  .option("--beside <checkout>", "also race the build in another checkout, such as the last release")
  .option("--chart <file>", "also draw the results as an SVG file")
  .parse();
const { size, rounds, beside, chart } = program.opts<{
  size: number;
  rounds: number;
  beside?: string;
  chart?: string;
}>();
const scratch = mkdtempSync(join(tmpdir(), "tidegate-bench-"));
const results = new Map<string, Standing[]>();

const ours = (name: string, folder: string, options?: Parameters<typeof tidegate>[2]): Contender => ({
  name: `Tidegate, ${name}`,
  run: (url) => tidegate(folder, url, options),
});

const OTHER_BUILD = "the other build";
const otherBuild = (folder: string): Contender[] =>
  beside === undefined ? [] : [ours(OTHER_BUILD, folder, { checkout: resolve(beside) })];

async function report(title: string, arena: Arena, contenders: Contender[]): Promise<void> {
  console.log(
    `\n## ${title}\n\n${whole(changesIn(arena.workload))} changes in ${whole(arena.workload.transactions.length)} source transactions\n`,
  );
  const standings = await race(arena, contenders, rounds);
  results.set(
    title,
    standings.filter(({ name }) => !name.endsWith(OTHER_BUILD)),
  );
  console.log(tabulate(standings));
}

async function racePostgres(): Promise<void> {
  const workload = pgbench(size);
  const files = writeWal2json(workload, join(scratch, "pgbench"));
  const distant: Contender = {
    name: "Tidegate, 1 ms away",
    run: (url) => withLatency(url, 1, (proxy) => tidegate(files, proxy)).then(() => undefined),
  };
  await postgres.onPostgres(workload, (arena) =>
    report("PostgreSQL, pgbench traffic", arena, [
      arena.native,
      postgres.rowByRow(workload),
      ours("wal2json", files),
      ...otherBuild(files),
      ours("DMS CSV", writeDmsCsv(workload, join(scratch, "dms"))),
      ...(process.platform === "linux" ? [ours("on one core", files, { oneCore: true })] : []),
      distant,
      postgres.floor(workload),
    ]),
  );
}

async function raceConstraints(): Promise<void> {
  const workload = orders(size);
  const files = writeWal2json(workload, join(scratch, "orders"));
  const config = join(scratch, "replica.json");
  writeFileSync(config, JSON.stringify({ streams: { orders: { constraints: "replica" } } }));
  await postgres.onPostgres(workload, (arena) =>
    report("PostgreSQL, orders with foreign keys", arena, [
      arena.native,
      ours("constraints enforced", files),
      ...otherBuild(files),
      ours("constraints as a replica", files, { flags: ["--config", config] }),
    ]),
  );
}

async function raceRowLimits(): Promise<void> {
  const workload = pgbench(size);
  const files = writeWal2json(workload, join(scratch, "pgbench"));
  const limited = (rows: number) => ours(`Row Limit ${whole(rows)}`, files, { flags: ["--row-limit", String(rows)] });
  await postgres.onPostgres(workload, (arena) =>
    report("PostgreSQL, by Row Limit", arena, [arena.native, ...[100, 1000, 5000, 100_000].map(limited)]),
  );
}

async function racePartitions(): Promise<void> {
  const raceOn = (engine: string) => (arena: Arena) => {
    const files = writeDmsCsv(arena.workload, join(scratch, `many-${engine}`));
    const contenders = [1, 8].map((parallel) => withPartitions(parallel, files, scratch));
    return report(`${engine}, by partitions`, arena, contenders);
  };
  await postgres.onPostgres(manyTables(10 * size), raceOn("PostgreSQL"));
  await mysql.onMysql(manyTables(3 * size), raceOn("MySQL"));
}

async function raceModes(): Promise<void> {
  const workload = pgbench(size);
  const files = writeWal2json(workload, join(scratch, "pgbench"));
  await postgres.onPostgres(workload, (arena) =>
    report("PostgreSQL, by table mode", arena, [ours("mirror", files), ...modeContenders(workload, files, scratch)]),
  );
}

async function raceDebezium(): Promise<void> {
  const workload = pgbench(size);
  const config = join(scratch, "debezium.json");
  writeFileSync(config, JSON.stringify({ streams: { app: { format: { timeUnit: "microseconds" } } } }));
  await postgres.onPostgres(workload, (arena) =>
    report("PostgreSQL, Debezium by container", arena, [
      ours("JSON", writeDebezium(workload, join(scratch, "json"), "json"), { flags: ["--config", config] }),
      ours("Avro", writeDebezium(workload, join(scratch, "avro"), "avro")),
    ]),
  );
}

async function raceMysql(): Promise<void> {
  const workload = pgbench(Math.ceil(0.3 * size));
  const files = writeWal2json(workload, join(scratch, "mysql"));
  await mysql.onMysql(workload, (arena) =>
    report("MySQL, pgbench traffic", arena, [
      arena.replica(0),
      { ...arena.replica(4), slow: true },
      mysql.rowByRow(workload),
      ours("wal2json", files),
    ]),
  );
}

async function raceLoads(): Promise<void> {
  const [workload, folder] = [fullLoad(10 * size), join(scratch, "load")];
  const files = writeLoad(workload, folder);
  const load = ours("DMS load", folder);
  await postgres.onPostgres(workload, (arena) => report("PostgreSQL, a full load", arena, [psqlCopy(files), load]));
  await mysql.onMysql(workload, (arena) => report("MySQL, a full load", arena, [loadData(files), load]));
}

async function costs(): Promise<void> {
  await postgres.onPostgres(pgbench(0), async (arena) => {
    const url = await arena.freshTarget();
    const lines = [await roundTrips(url, scratch), await expressionShare(url, scratch, 4 * size), loadTime(scratch)];
    console.log(`\n## Costs\n\n${lines.map((line) => `- ${line}`).join("\n")}`);
  });
}

try {
  for (const bundle of bundles().filter(isStale)) await buildBundle(bundle, { keepPrevious: true });
  console.log(`${cpus().length} cores of ${cpus()[0]?.model}, Node ${process.version}`);
  for (const part of program.args.length > 0 ? program.args : Object.keys(PARTS)) await PARTS[part as Part]();
  if (chart !== undefined) writeFileSync(chart, barChart(results));
} finally {
  rmSync(scratch, { recursive: true });
}
