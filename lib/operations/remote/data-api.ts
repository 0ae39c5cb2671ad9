/** A private cluster through the RDS Data API, as its administrator. */

import {
  type ArrayValue,
  BeginTransactionCommand,
  CommitTransactionCommand,
  ExecuteStatementCommand,
  type Field,
  RDSDataClient,
  RollbackTransactionCommand,
} from "@aws-sdk/client-rds-data";
import type { Result, Text } from "../../apply/session.ts";
import { awsFault, REQUEST_TIMEOUTS, statusOf } from "../../model/aws.ts";
import type { Engine } from "../../model/change.ts";
import { TidegateError, Unavailable } from "../../model/errors.ts";
import { retry } from "../../model/retry.ts";
import { formatBytes } from "../../values/bytes.ts";
import { OPENS_TRANSACTION, type SqlSession, TRANSACTION_CONTROL } from "../sql.ts";
import type { Pipeline } from "./stack.ts";

/** The service gives up on a call after 45 s. */
const REPLY_TIMEOUT_MS = 60_000;
const notStarted = ({ name }: Error) => /^(DatabaseResuming|Throttling)Exception$/.test(name);
const NO_RESULT: Result = { count: 0, columns: [], rows: [] };
const OTHER_WAY = "--no-data-api runs it in the admin function instead.";

/** The cluster does not have the Data API, so nothing was run. */
export class NoDataApi extends Unavailable {}

export function dataApiSession(pipeline: Pipeline, secretArn: string, onWait: (why: string) => void): SqlSession {
  const requestHandler = { ...REQUEST_TIMEOUTS, requestTimeout: REPLY_TIMEOUT_MS };
  // The SDK would run a statement again whose reply was lost.
  const client = new RDSDataClient({ region: pipeline.region, requestHandler, maxAttempts: 1 });
  const cluster = { resourceArn: pipeline.ClusterArn, secretArn };
  const database = pipeline.DatabaseName;
  const wait = () => onWait("Waiting for the cluster to resume.");
  let transactionId: string | undefined;

  async function execute(sql: string): Promise<Result> {
    const command = new ExecuteStatementCommand({
      ...{ ...cluster, database, sql, transactionId },
      includeResultMetadata: true,
      // A statement that is cut short can leave a table half altered.
      continueAfterTimeout: true,
      resultSetOptions: { decimalReturnType: "STRING", longReturnType: "STRING" },
    });
    const { records = [], columnMetadata = [], numberOfRecordsUpdated } = await client.send(command);
    const columns = columnMetadata.map(({ label, name }) => label ?? name ?? "");
    const rows = records.map((row) => row.map(textOf));
    return { count: rows.length || (numberOfRecordsUpdated ?? 0), columns, rows };
  }

  /** Each call may use another connection, so transactions are the service's own. */
  async function send(sql: string): Promise<Result> {
    const { begin, commit, rollback } = TRANSACTION_CONTROL;
    if (begin.test(sql)) {
      transactionId ??= (await client.send(new BeginTransactionCommand({ ...cluster, database }))).transactionId;
    } else if (commit.test(sql) || rollback.test(sql)) {
      const ending = { ...cluster, transactionId };
      if (transactionId !== undefined && commit.test(sql)) await client.send(new CommitTransactionCommand(ending));
      else if (transactionId !== undefined) await client.send(new RollbackTransactionCommand(ending));
      transactionId = undefined;
    } else if (OPENS_TRANSACTION.test(sql)) {
      throw new TidegateError(`The Data API takes only a plain BEGIN. ${OTHER_WAY}`);
    } else return await execute(sql);
    return NO_RESULT;
  }

  const query = (sql: string) =>
    retry(() => send(sql), notStarted, wait).catch((error) => Promise.reject(faultOf(error)));
  return { engine: pipeline.Engine as Engine, query };
}

function faultOf(error: Error): Error {
  const { name, message } = error;
  if (error instanceof TidegateError) return error;
  if (name === "HttpEndpointNotEnabledException" || /^HttpEndpoint is(?:n't| not) enabled/.test(message))
    return new NoDataApi(message);
  if (name === "DatabaseErrorException" || name === "BadRequestException") return new TidegateError(message);
  if (name === "UnsupportedResultException") {
    return new TidegateError(
      `The Data API cannot return this result: ${message}\nCast it to text or ask for less. ${OTHER_WAY}`,
    );
  }
  if (name === "StatementTimeoutException") {
    return new TidegateError(`The Data API stopped waiting, and the statement may still be running. ${OTHER_WAY}`);
  }
  const fault = awsFault(
    error,
    "use the Data API",
    `Allow rds-data on the cluster and its administrator's secret. ${OTHER_WAY}`,
  );
  if (!(fault instanceof Unavailable) && (statusOf(error) ?? 500) >= 500)
    fault.message += " The statement may have run.";
  return fault;
}

function textOf({ isNull, blobValue, arrayValue, stringValue, longValue, doubleValue, booleanValue }: Field): Text {
  if (isNull) return null;
  if (blobValue) return formatBytes(blobValue);
  return arrayValue
    ? JSON.stringify(itemsOf(arrayValue))
    : String(stringValue ?? longValue ?? doubleValue ?? booleanValue);
}

function itemsOf(array: ArrayValue | null): unknown {
  if (array === null) return null;
  const { arrayValues, stringValues, longValues, doubleValues, booleanValues } = array;
  return arrayValues?.map(itemsOf) ?? stringValues ?? longValues ?? doubleValues ?? booleanValues;
}
