import { execFile, execFileSync, spawnSync } from "node:child_process";
import { existsSync, readdirSync, realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import pg from "pg";
import { type Account, findOnPath, type Server, type ServerOptions, startServer, writePrivateFiles } from "./server.ts";

const DEFAULT_SETTINGS = {
  listen_addresses: "127.0.0.1",
  unix_socket_directories: "",
  fsync: "off",
  max_connections: 300,
  wal_level: "logical",
  timezone: "UTC",
};

/** Starts a PostgreSQL whose superuser, `postgres`, needs no password. `bin` is the folder of its programs. */
export function startPostgres(bin: string, options: ServerOptions = {}): Promise<Server> {
  const account = serverAccount();
  return startServer(async ({ folder, port }) => {
    const data = join(folder, "data");
    const initdb = ["-D", data, "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"];
    await promisify(execFile)(join(bin, "initdb"), initdb, { ...account, cwd: folder });
    writePrivateFiles(data, options.files ?? {}, account);
    const settings = Object.entries({ ...DEFAULT_SETTINGS, ...options.settings, port });
    const url = `postgres://postgres@127.0.0.1:${port}/postgres`;
    return {
      program: join(bin, "postgres"),
      args: ["-D", data, ...settings.flatMap(([name, value]) => ["-c", `${name}=${value}`])],
      url,
      // SIGKILL would orphan the backends. SIGQUIT aborts them too, and the next start recovers from the log.
      crashSignal: "SIGQUIT",
      stopSignal: "SIGINT",
      probe: () => probe(url),
    };
  }, account);
}

async function probe(url: string): Promise<void> {
  const client = new pg.Client(url);
  try {
    await client.connect();
  } catch (error) {
    // A server that refuses the login (class 28) is up.
    if (!(error instanceof pg.DatabaseError && error.code?.startsWith("28"))) throw error;
  } finally {
    await client.end();
  }
}

/** PostgreSQL refuses to run as root. */
function serverAccount(): Account | undefined {
  if (process.getuid?.() !== 0) return undefined;
  const id = (flag: string) => Number(execFileSync("id", [flag, "nobody"], { encoding: "utf8" }));
  return { uid: id("-u"), gid: id("-g") };
}

/** The folder of an installed PostgreSQL's programs. */
export const findPostgres = (): string | undefined =>
  installedFolders().find((folder) => serverMayRun(join(folder, "postgres")));

function installedFolders(): string[] {
  const onPath = findOnPath("initdb");
  const debian = "/usr/lib/postgresql";
  const versions = existsSync(debian) ? readdirSync(debian).sort((a, b) => Number(b) - Number(a)) : [];
  return [...(onPath ? [dirname(realpathSync(onPath))] : []), ...versions.map((name) => join(debian, name, "bin"))];
}

export function serverMayRun(path: string): boolean {
  return spawnSync("/bin/sh", ["-c", 'test -x "$1"', "sh", path], { ...serverAccount(), cwd: "/" }).status === 0;
}
