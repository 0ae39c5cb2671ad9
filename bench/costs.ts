/** Three small costs: a commit's round trips, an expression's share of the time, and the function's load time. */
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { createRule } from "../lib/commit/rules/index.ts";
import { parseStream } from "../lib/config/index.ts";
import { connectTarget } from "../lib/engines/connect.ts";
import { STREAMS_FILE } from "../lib/lambda/environment.ts";
import { Mapper } from "../lib/mapping/mapper.ts";
import { systemClock } from "../lib/model/clock.ts";
import { root } from "../scripts/bundles.ts";
import { offlineEnv } from "../test/support/servers/variables.ts";
import { withLatency } from "./latency.ts";
import { median, whole } from "./race.ts";
import { tidegate } from "./tidegate.ts";

const EXAMPLE = join(root, "examples/daily-orders");

function folderWith(folder: string, name: string, lines: readonly string[]): string {
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, name), `${lines.join("\n")}\n`);
  return folder;
}

/** Two runs of different lengths, so that connecting and reading the catalog cancel out. */
export async function roundTrips(url: string, scratch: string): Promise<string> {
  const database = await connectTarget(url);
  await database.migrate();
  await database.runScript("CREATE TABLE small (id integer PRIMARY KEY)").finally(() => database.close());
  const count = (commits: number) => {
    const lines = Array.from(
      { length: commits },
      (_, at) => `{"op":"insert","table":"small","after":{"id":${commits * 1000 + at}}}`,
    );
    const folder = folderWith(join(scratch, `small-${commits}`), "1.jsonl", lines);
    return withLatency(url, 10, (proxy) => tidegate(folder, proxy, { flags: ["--transaction-limit", "1"] }));
  };
  const each = ((await count(210)) - (await count(10))) / 200;
  return `Round trips for each small commit: ${each.toFixed(2)}`;
}

export async function expressionShare(url: string, scratch: string, size: number): Promise<string> {
  const names = ["id", "order_date", "customer", "total"];
  const day = (at: number) => new Date(Date.UTC(2026, 0, 1 + Math.floor(at / 5000))).toISOString().slice(0, 10);
  const records = Array.from({ length: size }, (_, at) => [String(at), day(at), `C-${at % 997}`, `${at % 500}.90`]);
  const folder = folderWith(join(scratch, "daily"), "orders-1.csv", [names, ...records].map(String));
  const config = join(EXAMPLE, "tidegate.config.json");
  const database = await connectTarget(url);
  await database.runScript(readFileSync(join(EXAMPLE, "schema.sql"), "utf8"));
  const catalog = await database.readCatalog().finally(() => database.close());
  const { durationMs } = (await tidegate(folder, url, { flags: ["--config", config] })).summary;

  const settings = parseStream(JSON.parse(readFileSync(config, "utf8")).streams["daily-orders"]);
  const mapper = new Mapper(settings, catalog, () => undefined);
  const layout = { table: { schema: undefined, name: "orders" }, columns: names.map((name) => ({ name })) };
  const absent = { oldLayout: undefined, oldCells: undefined, tx: undefined, time: undefined, record: "" };
  const rows = records.flatMap(
    (cells, at) => mapper.map({ kind: "change", op: "upsert", layout, cells, line: at, end: at, ...absent }, "") ?? [],
  );
  const started = performance.now();
  const rule = createRule(settings.commit, { clock: systemClock, catalog, state: undefined });
  for (const row of rows) {
    rule.state();
    rule.row(row);
  }
  const ruleMs = performance.now() - started;
  const share = ((100 * ruleMs) / durationMs).toFixed(1);
  return `The order-date rule on ${whole(size)} rows: ${whole(ruleMs)} ms of ${whole(durationMs)} ms, or ${share}%`;
}

export function loadTime(scratch: string): string {
  const node = process.env.TIDEGATE_LAMBDA_NODE ?? process.execPath;
  const streams = { orders: { ...parseStream({}), prefix: "orders/" } };
  const env = {
    ...offlineEnv,
    ...Object.fromEntries(
      [
        "PIPELINE",
        "DEPLOYMENT",
        "BUCKET",
        "TABLE",
        "DATABASE_HOST",
        "DATABASE_PORT",
        "DATABASE_NAME",
        "DATABASE_ENGINE",
      ].map((name) => [`TIDEGATE_${name}`, "bench"]),
    ),
    TIDEGATE_CONFIGURATION: folderWith(join(scratch, "layer"), STREAMS_FILE, [JSON.stringify(streams)]),
  };
  const handler = JSON.stringify(pathToFileURL(join(root, "dist/functions/apply/index.mjs")));
  const script = `const from = performance.now(); await import(${handler}); console.log(performance.now() - from)`;
  const run = (...args: string[]) => execFileSync(node, args, { env, encoding: "utf8" }).trim();
  const times = Array.from({ length: 11 }, () => Number(run("--input-type=module", "--eval", script)));
  return `The apply function's load time under Node ${run("--version")}: ${whole(median(times))} ms`;
}
