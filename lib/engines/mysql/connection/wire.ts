/**
 * One round trip: several statements out, and a result back for each, with every value as text.
 *
 * The last two functions are all that Tidegate uses of mysql2 beyond its documented interface.
 * If mysql2 changes it, test/engines/drivers.test.ts fails, or the TLS test in test/engines/mysql/server.test.ts.
 */
import type { Socket } from "node:net";
import { Readable } from "node:stream";
import type { Connection, FieldPacket, ResultSetHeader } from "mysql2";
import type { Input, Result, Text } from "../../../apply/session.ts";
import { formatBits, formatBytes, unsignedInteger } from "../../../values/bytes.ts";
import { counted } from "../statement.ts";
import { noLocalFiles } from "./errors.ts";

export interface Exchange {
  /** The server stops at the first statement that fails. */
  readonly results: readonly Result[];
  readonly failure?: unknown;
  /** Undefined if no answer said. */
  readonly inTransaction: boolean | undefined;
}

const IN_TRANSACTION = 1;
const BINARY = 63;
const BIT = 16;
/** The protocol's numbers for strings, blobs and geometry. */
const holdsBytes = (type: number) => type === 15 || type >= 249;

/** Values are formatted as `encode` formats them. */
function readerOf({ columnType = 0, characterSet, columnLength = 1 }: FieldPacket): (bytes: Buffer) => string {
  if (columnType === BIT) return (bytes) => formatBits(unsignedInteger(bytes), columnLength);
  if (characterSet === BINARY && holdsBytes(columnType)) return formatBytes;
  return (bytes) => bytes.toString();
}

/**
 * `onLoss` takes what is to be called if the connection ends first, of which mysql2 tells no query.
 * Each LOAD DATA takes the next of `inputs`. Whatever name the server asks for, no file is opened.
 */
export function exchange(
  connection: Connection,
  sql: string,
  onLoss: (listener: (failure: unknown) => void) => void,
  inputs: Input[] = [],
): Promise<Exchange> {
  return new Promise((resolve) => {
    const results: Result[] = [];
    let inTransaction: boolean | undefined;
    let readers: ((bytes: Buffer) => string)[] = [];
    let current = { count: 0, columns: [] as string[], rows: [] as Text[][] };
    const settle = (failure?: unknown) => resolve({ results, failure, inTransaction });
    // A statement that fails while it gives rows has no result. One that fails at once has begun none.
    const fail = (failure: unknown) => {
      if (isReadingRows(query)) results.pop();
      settle(failure);
    };
    onLoss(settle);
    const infileStreamFactory = () => {
      const input = inputs.shift();
      return input ? Readable.from(input, { objectMode: false }) : new Readable().destroy(noLocalFiles());
    };
    const query = connection.query({ sql, rowsAsArray: true, typeCast: false, infileStreamFactory });
    query.on("fields", (fields: FieldPacket[] | undefined) => {
      if (!fields) return;
      readers = fields.map(readerOf);
      current = { count: 0, columns: fields.map((field) => field.name), rows: [] };
      results.push(current);
    });
    query.on("result", (answer: ResultSetHeader | (Buffer | null)[]) => {
      if (Array.isArray(answer)) {
        current.count = current.rows.push(readers.map((read, at) => (answer[at] ? read(answer[at]) : null)));
      } else {
        inTransaction = (answer.serverStatus & IN_TRANSACTION) !== 0;
        results.push(counted(Number(answer.affectedRows)));
      }
    });
    query.on("error", fail).on("end", () => settle());
  });
}

/** mysql2 has no event for the end of a result's rows, so this asks which packet the query expects next. */
function isReadingRows(query: unknown): boolean {
  const { next, row } = query as { next: unknown; row: unknown };
  return next === row;
}

/** mysql2 tells TLS no name for an IP address, and Node would then check the certificate against "localhost". */
export const checkedAgainst = (host: string, socket: Socket): Socket => Object.assign(socket, { _host: host });
