import { chmodSync, mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as postgres from "../../../lib/rehearsal/servers/postgres.ts";
import type { ServerOptions } from "../../../lib/rehearsal/servers/server.ts";
import { condaBin, serversFolder } from "./conda.ts";

/** `bin` holds the server's programs, such as pgbench. */
export async function startPostgres(options?: ServerOptions) {
  const bin = await postgresBin();
  return { ...(await postgres.startPostgres(bin, options)), bin };
}

/** The folder of PostgreSQL's programs: the one named in the environment, an installed one, or conda-forge's. */
export async function postgresBin(): Promise<string> {
  const named = process.env.TIDEGATE_TEST_POSTGRES_BIN;
  if (named && named !== "conda") return named;
  const installed = named ? undefined : postgres.findPostgres();
  return installed ?? condaBin("postgresql", ["postgresql=17"], reachableFolder);
}

/** A checkout in root's home is closed to the server's account, so the programs then go in a temporary folder. */
function reachableFolder(): string {
  if (postgres.serverMayRun(serversFolder)) return serversFolder;
  const folder = mkdtempSync(join(tmpdir(), "tidegate-programs-"));
  chmodSync(folder, 0o755);
  return folder;
}
