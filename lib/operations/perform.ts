import * as z from "zod";
import type { Database } from "../engines/database.ts";
import { UsageError } from "../model/errors.ts";
import { contextOf, type Operation, type Surroundings } from "./operation.ts";

/** Connects when first asked. Closing does nothing if it never did, or failed to. */
export function lazyConnection(connect: () => Promise<Database>) {
  let connection: Promise<Database> | undefined;
  return {
    database(): Promise<Database> {
      connection ??= connect();
      return connection;
    },
    close: async () => (await connection?.catch(() => undefined))?.close(),
  };
}

/** Checks the input and runs the operation. Whoever gave the connection closes it. */
export async function perform<Output>(operation: Operation<unknown, Output>, given: unknown, around: Surroundings) {
  const input = operation.input.safeParse(given);
  if (!input.success) throw new UsageError(`Bad input for ${operation.name}:\n${z.prettifyError(input.error)}`);
  const output = await operation.run(contextOf(around), input.data);
  if (operation.changes) await around.checkpoints?.requestRun(around.stream);
  return output;
}
