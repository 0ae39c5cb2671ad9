import { connect as openSocket } from "node:net";
import { createConnection } from "mysql2";
import type { Driver } from "../../../apply/dialect.ts";
import { CONNECT_TIMEOUT_MS, type ServerAddress } from "../../common/login.ts";
import { type Tls, tryWays, waysOfServer } from "../../common/tls.ts";
import { type Activity, Watchdog } from "../../common/watchdog.ts";
import { openDriver } from "../driver.ts";
import { IDENTIFY, probe } from "./activity.ts";
import { classifyLogin, mismatchOf } from "./errors.ts";
import { MysqlSession } from "./session.ts";
import { type MysqlAddress, parseUrl } from "./url.ts";
import { checkedAgainst } from "./wire.ts";

export async function connect(given: string | ServerAddress): Promise<Driver> {
  const address = typeof given === "string" ? parseUrl(given) : { ...given, ways: waysOfServer(given) };
  const place = `MySQL at ${address.host}:${address.port}`;
  const password = await address.password();
  return tryWays(address.ways, (tls) => logIn(address, password, tls, place), mismatchOf).catch((thrown) => {
    throw classifyLogin(thrown, place);
  });
}

function open(address: MysqlAddress, password: string, tls: Tls | undefined) {
  const { host, port, database, user } = address;
  const verified = tls?.checks === "authority and name";
  const socket = openSocket({ host, port, noDelay: true, keepAlive: true, keepAliveInitialDelay: 10_000 });
  const connection = createConnection({
    stream: checkedAgainst(host, socket),
    ...{ host, port, database, user, password },
    ...(tls && {
      ssl: { ...(tls.ca && { ca: tls.ca }), rejectUnauthorized: tls.checks !== "nothing", verifyIdentity: verified },
    }),
    // An IAM login sends its token as it is.
    enableCleartextPlugin: verified,
    charset: "utf8mb4_0900_ai_ci",
    multipleStatements: true,
    flags: ["FOUND_ROWS", "-IGNORE_SPACE"],
    connectTimeout: CONNECT_TIMEOUT_MS,
    connectAttributes: { program_name: "tidegate" },
  });
  const loggedIn = new Promise((resolve, reject) => connection.once("connect", resolve).on("error", reject));
  return { socket, connection, loggedIn };
}

async function logIn(address: MysqlAddress, password: string, tls: Tls | undefined, place: string): Promise<Driver> {
  const { socket, connection, loggedIn } = open(address, password, tls);
  const watchdog = new Watchdog({
    place,
    bytesRead: () => socket.bytesRead,
    hangUp: (error) => connection.emit("error", error),
  });
  const session = new MysqlSession(connection, address.database, place, () => socket.destroy(), watchdog);

  async function check(id: number, signal: AbortSignal): Promise<Activity> {
    const fresh = await address.password();
    signal.throwIfAborted();
    const second = open(address, fresh, tls);
    // Not the signal's own reason: mysql2 sets an error's code, which throws on a DOMException.
    signal.addEventListener("abort", () => second.socket.destroy(new Error("the check was called off")));
    return probe(second.connection, second.loggedIn, id);
  }

  try {
    await watchdog.watch(loggedIn);
    const [id, lockTimeout] = (await session.send([{ sql: IDENTIFY }])).results[0]?.rows[0] ?? [];
    watchdog.probeWith((signal) => check(Number(id), signal), 1000 * Number(lockTimeout));
    return await openDriver(session, place);
  } catch (thrown) {
    await session.close();
    throw thrown;
  }
}
