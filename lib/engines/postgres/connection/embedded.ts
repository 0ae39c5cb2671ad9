/** PGlite in a folder, behind a stream that `pg` takes for a socket, so that one code path serves both. */
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { Duplex } from "node:stream";
import { PGlite } from "@electric-sql/pglite";
import pg from "pg";
import type { Driver } from "../../../apply/dialect.ts";
import { Unavailable, UsageError } from "../../../model/errors.ts";
import { openDriver } from "../driver.ts";
import { lockFolder } from "./folder-lock.ts";
import { PostgresSession } from "./session.ts";

/** AuthenticationOk and ReadyForQuery: PGlite has no login. */
const WELCOME = Buffer.from("R\0\0\0\x08\0\0\0\0Z\0\0\0\x05I", "latin1");
const TERMINATE = "X".charCodeAt(0);

class Socket extends Duplex {
  #greeted = false;

  constructor(private readonly database: PGlite) {
    super();
  }

  connect(): void {
    process.nextTick(() => this.emit("connect"));
  }

  setNoDelay(): void {}

  /** PGlite has to be given each batch whole. */
  override uncork(): void {
    queueMicrotask(() => super.uncork());
  }

  override _read(): void {}

  override _writev(chunks: { chunk: Buffer }[], done: (error?: Error) => void): void {
    this.#answer(Buffer.concat(chunks.map(({ chunk }) => chunk))).then(() => done(), done);
  }

  override _final(done: () => void): void {
    this.push(null);
    done();
  }

  async #answer(request: Buffer): Promise<void> {
    if (request[0] === TERMINATE) return;
    const reply = this.#greeted ? Buffer.from(await this.database.execProtocolRaw(request)) : WELCOME;
    this.#greeted = true;
    this.push(reply);
  }
}

async function start(folder: string): Promise<PGlite> {
  try {
    return await PGlite.create(join(folder, "data"));
  } catch (error) {
    const words = error instanceof Error ? error.message : "it is damaged";
    throw new Unavailable(
      `The embedded database in ${folder} cannot start: ${words}.\nRemove the folder to start afresh.`,
    );
  }
}

export async function connectEmbedded(folder: string): Promise<Driver> {
  await mkdir(folder, { recursive: true }).catch((error: NodeJS.ErrnoException) => {
    throw new UsageError(`The embedded database's folder ${folder} cannot be made (${error.code}). Name another.`);
  });
  const unlock = await lockFolder(folder);
  try {
    const database = await start(folder);
    const client = new pg.Client({ pipeline: true, ssl: false, user: "postgres", stream: () => new Socket(database) });
    const session = new PostgresSession(client, "the embedded database", {
      afterClose: () => database.close().finally(unlock),
    });
    await client.connect();
    return await openDriver(session, { search_path: "public" });
  } catch (error) {
    await unlock();
    throw error;
  }
}
