import { join } from "node:path";
import * as mysql from "../../../lib/rehearsal/servers/mysql.ts";
import type { ServerOptions } from "../../../lib/rehearsal/servers/server.ts";
import { condaBin } from "./conda.ts";

/** Aurora MySQL 3 is MySQL 8.0, so a later release would accept SQL that Aurora does not. */
export const mysqlBin = () => condaBin("mysql", ["mysql-server=8.0"]);

export const startMysql = async (options?: ServerOptions) =>
  mysql.startMysql(join(await mysqlBin(), "mysqld"), options);
