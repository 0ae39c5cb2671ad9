/** Runs a server on loopback, in a temporary folder. */
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync, closeSync, existsSync, mkdtempSync, openSync, readFileSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import pRetry from "p-retry";
import { Unavailable } from "../../model/errors.ts";

const PROBING = { retries: Infinity, minTimeout: 50, factor: 1, maxRetryTime: 120_000 };

export interface ServerOptions {
  /** A database server's own settings, such as `{ fsync: "on" }` or `{ server_id: 2 }`. */
  settings?: Record<string, string | number>;
  /** Files for its data folder, such as `pg_hba.conf`, `server.crt` and `server.key`. */
  files?: Record<string, string>;
}

export interface Account {
  uid: number;
  gid: number;
}

/** Where a server lives: a temporary folder and a free port on loopback. */
interface Home {
  folder: string;
  port: number;
}

interface Launch {
  program: string;
  args: string[];
  url: string;
  /** Ends the process at once, as a crash would. */
  crashSignal: "SIGKILL" | "SIGQUIT";
  /** Ends it cleanly, without waiting for clients. */
  stopSignal: NodeJS.Signals;
  /** Rejects until the server answers. */
  probe(): Promise<unknown>;
}

export interface Server extends Home {
  url: string;
  /** Crashes the server. Its data stays, for `restart`. */
  kill(): Promise<void>;
  /** Shuts the server down cleanly if it is running, then starts it on the same port and data. */
  restart(): Promise<void>;
  /** Ends the server and deletes its data. */
  stop(): Promise<void>;
}

/**
 * Reads "SIGNAL PID" lines until its input closes, then ends the last process named and deletes the folder.
 * The input also closes when this process dies, so neither Ctrl-C nor a crash leaves a server behind.
 */
const JANITOR = `
while read -r line; do last=$line; done
if [ -n "$last" ]; then kill -s $last; sleep 1; fi
rm -rf "$1"`;

/** Starts the server that `prepare` sets up in a new home, as `account` if one is given. */
export async function startServer(prepare: (home: Home) => Promise<Launch>, account?: Account): Promise<Server> {
  const home = { folder: mkdtempSync(join(tmpdir(), "tidegate-server-")), port: await freePort() };
  if (account) chownSync(home.folder, account.uid, account.gid);
  const janitor = spawn("/bin/sh", ["-c", JANITOR, "janitor", home.folder], {
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  const janitorGone = once(janitor, "exit");
  let child: ChildProcess | undefined;

  async function start(launch: Launch) {
    child = spawnLogged(launch, home, account);
    await once(child, "spawn");
    janitor.stdin.write(`${launch.crashSignal.slice("SIG".length)} ${child.pid}\n`);
    child.once("exit", () => janitor.stdin.writable && janitor.stdin.write("\n"));
    await waitUntilReady(child, launch, home);
  }

  async function end(signal: NodeJS.Signals) {
    if (child && isRunning(child) && child.kill(signal)) await once(child, "exit");
  }

  async function dismissJanitor() {
    janitor.stdin.end();
    await janitorGone;
  }

  try {
    const launch = await prepare(home);
    await start(launch);
    return {
      ...home,
      url: launch.url,
      kill: () => end(launch.crashSignal),
      restart: () => end(launch.stopSignal).then(() => start(launch)),
      stop: () => end(launch.crashSignal).then(dismissJanitor),
    };
  } catch (error) {
    await dismissJanitor();
    throw error;
  }
}

export function findOnPath(program: string): string | undefined {
  return (process.env.PATH ?? "")
    .split(delimiter)
    .map((folder) => resolve(folder, program))
    .find(existsSync);
}

/** Writes files that only the server's account can read, as a private key must be. */
export function writePrivateFiles(folder: string, files: Record<string, string>, account?: Account): void {
  for (const [name, content] of Object.entries(files)) {
    writeFileSync(join(folder, name), content, { mode: 0o600 });
    if (account) chownSync(join(folder, name), account.uid, account.gid);
  }
}

const logOf = (home: Home) => join(home.folder, "server.log");
const isRunning = (child: ChildProcess) => child.exitCode === null && child.signalCode === null;

function spawnLogged({ program, args }: Launch, home: Home, account?: Account): ChildProcess {
  const log = openSync(logOf(home), "a");
  const child = spawn(program, args, { ...account, cwd: home.folder, detached: true, stdio: ["ignore", log, log] });
  closeSync(log);
  return child;
}

async function waitUntilReady(child: ChildProcess, launch: Launch, home: Home): Promise<void> {
  await pRetry(launch.probe, { ...PROBING, shouldRetry: () => isRunning(child) }).catch((cause) => {
    const log = readFileSync(logOf(home), "utf8").slice(-2000);
    throw new Unavailable(`${launch.program} did not start:\n${log}`, { cause });
  });
}

async function freePort(): Promise<number> {
  const listener = createServer().listen(0, "127.0.0.1");
  await once(listener, "listening");
  const { port } = listener.address() as AddressInfo;
  await once(listener.close(), "close");
  return port;
}
