import { execFile, spawnSync } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { createConnection } from "mysql2/promise";
import { findOnPath, type Server, type ServerOptions, startServer, writePrivateFiles } from "./server.ts";

const DEFAULT_SETTINGS = {
  bind_address: "127.0.0.1",
  loose_mysqlx: "OFF",
  character_set_server: "utf8mb4",
  collation_server: "utf8mb4_0900_ai_ci",
  default_time_zone: "+00:00",
  innodb_flush_log_at_trx_commit: 0,
  sync_binlog: 0,
  max_connections: 300,
  local_infile: "ON",
};

/** Starts a MySQL whose `root` needs no password. `program` is `mysqld`. Only `log_bin` turns on the binary log. */
export function startMysql(program: string, { settings = {}, files = {} }: ServerOptions = {}): Promise<Server> {
  return startServer(async ({ folder, port }) => {
    const asRoot = process.getuid?.() === 0 ? ["--user=root"] : [];
    const common = ["--no-defaults", `--datadir=${join(folder, "data")}`, ...asRoot];
    await promisify(execFile)(program, [...common, "--initialize-insecure"]);
    writePrivateFiles(join(folder, "data"), files);
    const options = Object.entries({ ...DEFAULT_SETTINGS, ...settings, port, socket: join(folder, "socket") });
    const binaryLog = "log_bin" in settings ? [] : ["--skip-log-bin"];
    const url = `mysql://root@127.0.0.1:${port}/mysql`;
    return {
      program,
      args: [...common, ...binaryLog, ...options.map(([name, value]) => `--${name}=${value}`)],
      url,
      crashSignal: "SIGKILL",
      stopSignal: "SIGTERM",
      probe: () => probe(url),
    };
  });
}

async function probe(uri: string): Promise<void> {
  // TLS, with the certificate that the server made for itself, gets past `require_secure_transport`.
  const connection = await createConnection({ uri, ssl: { rejectUnauthorized: false } });
  await connection.end();
}

/** Aurora MySQL 3 is MySQL 8.0. MariaDB and later releases have a `mysqld` too, but behave differently. */
export function findMysql(): string | undefined {
  const program = findOnPath("mysqld");
  return program && / Ver 8\.0\./.test(spawnSync(program, ["--version"], { encoding: "utf8" }).stdout)
    ? program
    : undefined;
}
