/**
 * All that Tidegate uses of pg beyond its documented interface. test/engines/drivers.test.ts fails if pg changes it.
 *
 * pg ends each query with a Sync, so the server would flush a reply for each and go on after a failure. A batch has one.
 */
import pg from "pg";
import type { Input, Result, Text } from "../../../apply/session.ts";

const NOTHING: readonly never[] = [];
/** The server starts on a long batch while the rest is being encoded. */
const STATEMENTS_PER_WRITE = 128;

export interface WireStatement {
  readonly sql: string;
  readonly params: readonly Text[] | undefined;
  /** The prepared statement's name, or empty. */
  readonly name: string;
  readonly parse: boolean;
  readonly describe: boolean;
  readonly input?: Input | undefined;
}

interface CopyingConnection extends pg.Connection {
  endCopyFrom(): void;
  sendCopyFail(reason: string): void;
}

export interface Exchange {
  /** The server stops at the first statement that fails. */
  readonly results: Result[];
  readonly failure?: unknown;
  /** A COMMIT was answered with ROLLBACK. It and the statements after it have no results. */
  readonly rolledBack?: boolean;
}

/** pg's own method takes a buffer and copies it, and that much memory outside the heap sets off full collections. */
function sendCopyData({ stream }: pg.Connection, data: string | Uint8Array): void {
  const header = Buffer.from("d\0\0\0\0");
  header.writeInt32BE(4 + Buffer.byteLength(data), 1);
  stream.write(header);
  stream.write(data);
}

/** It extends `pg.Query` because a pipelining client takes nothing else. Like one, it leaves no portal open. */
export class Batch extends pg.Query {
  readonly #results: Result[] = [];
  #columns: readonly string[] = NOTHING;
  #rows: Text[][] = [];
  #rolledBack = false;

  constructor(
    private readonly statements: readonly WireStatement[],
    private readonly settle: (exchange: Exchange) => void,
  ) {
    super("");
  }

  override submit = (wire: pg.Connection): void => {
    wire.stream.cork();
    for (const [at, { sql, params, name, parse, describe, input }] of this.statements.entries()) {
      if (at % STATEMENTS_PER_WRITE === STATEMENTS_PER_WRITE - 1) {
        wire.stream.uncork();
        wire.stream.cork();
      }
      if (parse && name) wire.close({ type: "S", name }, true);
      if (parse) wire.parse({ name, text: sql, types: [] }, true);
      wire.bind({ statement: name, values: params as Text[] }, true);
      if (describe) wire.describe({ type: "P" }, true);
      wire.execute({}, true);
      if (!input) continue;
      // The data need not wait to be asked for: a server that has failed by then ignores it.
      for (const data of input) sendCopyData(wire, data);
      (wire as CopyingConnection).endCopyFrom();
    }
    wire.sync();
    wire.stream.uncork();
  };

  handleRowDescription({ fields }: { fields: { name: string }[] }): void {
    this.#columns = fields.map((field) => field.name);
  }

  handleDataRow({ fields }: { fields: Text[] }): void {
    this.#rows.push(fields);
  }

  handleCommandComplete({ text }: { text: string }): void {
    this.#rolledBack ||= text === "ROLLBACK" && this.statements[this.#results.length]?.sql === "COMMIT";
    if (this.#rolledBack) return;
    const count = Number(text.slice(text.lastIndexOf(" ") + 1)) || this.#rows.length;
    this.#results.push({ count, columns: this.#columns, rows: this.#rows });
    this.#columns = NOTHING;
    this.#rows = [];
  }

  handleEmptyQuery(): void {
    this.handleCommandComplete({ text: "" });
  }

  handleCopyInResponse(connection: CopyingConnection): void {
    if (this.statements[this.#results.length]?.input) return;
    connection.sendCopyFail("Tidegate sends no COPY data. Use INSERT statements.");
    connection.sync();
  }

  handleError(failure: unknown): void {
    this.settle({ results: this.#results, failure });
  }

  handleReadyForQuery(): void {
    this.settle({ results: this.#results, rolledBack: this.#rolledBack });
  }
}
