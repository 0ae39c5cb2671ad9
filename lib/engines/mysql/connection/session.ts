/** Sends many statements in each packet, and keeps MySQL from going on with a transaction that has failed. */

import type { Connection } from "mysql2";
import { type Input, type Reply, type Result, type Session, SqlError } from "../../../apply/session.ts";
import { CLOSE_WAIT_MS } from "../../common/login.ts";
import type { Watchdog } from "../../common/watchdog.ts";
import { joined, type MysqlStatement, partsOf } from "../statement.ts";
import { isLockTimeout, tableIn } from "./activity.ts";
import { ABORTED, classify, tooLarge } from "./errors.ts";
import { exchange } from "./wire.ts";

/** The server works through a packet while this process reads the next batch, so packets are large. */
const PACKET_BYTES = 4 << 20;
const PACKET_HEADER_BYTES = 16;
/** The line break ends any comment. */
const SEPARATOR = "\n;";

export class MysqlSession implements Session {
  /** The server's `max_allowed_packet`. It hangs up on a client that sends more. */
  packetLimit = PACKET_BYTES;
  #turn: Promise<unknown> = Promise.resolve();
  #inTransaction = false;
  /** MySQL undoes only the statement that failed, and would commit the rest. */
  #aborted = false;
  #lost: unknown;
  /** For each LOAD DATA among the statements that are running. */
  #inputs: Input[] = [];
  #onLoss: ((failure: unknown) => void) | undefined;

  /** `place` names the server in messages. */
  constructor(
    private readonly connection: Connection,
    readonly database: string,
    private readonly place: string,
    private readonly hangUp: () => void,
    private readonly watchdog: Watchdog,
  ) {
    connection.on("error", (error) => this.#lose(error));
  }

  send(statements: readonly MysqlStatement[]): Promise<Reply> {
    const reply = this.#turn.then(() => this.#run(statements));
    this.#turn = reply.catch(() => undefined);
    return reply;
  }

  async close(): Promise<void> {
    let timer: NodeJS.Timeout | undefined;
    if (this.#lost === undefined) {
      await new Promise((resolve) => {
        timer = setTimeout(resolve, CLOSE_WAIT_MS);
        void this.#turn.then(() => (this.#lost === undefined ? this.connection.end(resolve) : resolve(undefined)));
      });
    }
    clearTimeout(timer);
    this.#lose(new Error("the connection is closed"));
  }

  #lose(cause: unknown): void {
    this.#lost ??= cause;
    this.#onLoss?.(this.#lost);
    this.hangUp();
  }

  async #run(statements: readonly MysqlStatement[]): Promise<Reply> {
    const [first] = statements;
    if (!first) return { results: [] };
    if (this.#aborted && !/^\s*ROLLBACK\b/i.test(first.sql)) return { results: [], error: ABORTED };
    const refused = statements.findIndex((statement) => statement.refusal);
    const sendable = refused < 0 ? statements : statements.slice(0, refused);
    const parts = sendable.map(partsOf);
    this.#inputs = sendable.flatMap(({ input }) => (input ? [input] : []));
    const answers: Result[] = [];
    const error = (await this.#sendParts(parts.flat(), answers)) ?? statements[refused]?.refusal;
    this.#aborted = error !== undefined && this.#inTransaction;
    const results: Result[] = [];
    let from = 0;
    for (const { length } of parts) {
      if (from + length > answers.length) break;
      const combine = statements[results.length]?.combine ?? joined;
      results.push(combine(answers.slice(from, from + length)));
      from += length;
    }
    return { results, error };
  }

  async #sendParts(parts: readonly string[], answers: Result[]): Promise<SqlError | undefined> {
    const limit = this.packetLimit - PACKET_HEADER_BYTES;
    const room = Math.min(limit, PACKET_BYTES);
    let packet: string[] = [];
    let size = 0;
    for (const part of parts) {
      const bytes = Buffer.byteLength(part) + SEPARATOR.length;
      if (packet.length > 0 && size + bytes > room) {
        const error = await this.#sendPacket(packet, answers);
        if (error) return error;
        [packet, size] = [[], 0];
      }
      if (bytes > limit) return tooLarge(this.packetLimit);
      packet.push(part);
      size += bytes;
    }
    return packet.length > 0 ? this.#sendPacket(packet, answers) : undefined;
  }

  async #sendPacket(packet: readonly string[], answers: Result[]): Promise<SqlError | undefined> {
    if (this.#lost !== undefined) throw classify(this.#lost, this.place);
    const onLoss = (listener: (failure: unknown) => void) => {
      this.#onLoss = listener;
    };
    const reply = exchange(this.connection, packet.join(SEPARATOR), onLoss, this.#inputs);
    const { results, failure, inTransaction } = await this.watchdog.watch(reply);
    this.#inTransaction = inTransaction ?? this.#inTransaction;
    // A CALL gives more results than one.
    for (const result of results.slice(0, packet.length - (failure === undefined ? 0 : 1))) answers.push(result);
    if (failure === undefined) return undefined;
    const error = classify(failure, this.place);
    if (error instanceof SqlError) return error;
    // After a lock wait timeout the transaction is still open, and after a failover the server is the wrong one.
    const fault = isLockTimeout(failure)
      ? this.watchdog.explainLockTimeout(error, tableIn(packet[results.length] ?? ""))
      : error;
    this.#lose(fault);
    throw fault;
  }
}
