import { UsageError } from "../../../model/errors.ts";
import { badUrl, type ServerAddress } from "../../common/login.ts";
import { type Ways, waysOfUrl } from "../../common/tls.ts";

export interface MysqlAddress extends Omit<ServerAddress, "tls"> {
  readonly ways: Ways;
}

const DEFAULT_PORT = 3306;

/** The names in a PostgreSQL URL, and then those of MySQL's own client. */
const MODE = ["sslmode", "ssl-mode"];
const AUTHORITY = ["sslrootcert", "ssl-ca"];

function waysOf(options: URLSearchParams): Ways {
  if ([...options.keys()].some((name) => !MODE.includes(name) && !AUTHORITY.includes(name))) {
    throw new UsageError("A mysql:// URL takes no options but sslmode and sslrootcert. Leave the others out.");
  }
  const option = (names: string[]) => [...options].find(([name]) => names.includes(name))?.[1];
  return waysOfUrl(option(MODE), option(AUTHORITY));
}

function partsOf(text: string) {
  try {
    const url = new URL(text);
    const [user = "", password = "", database = ""] = [url.username, url.password, url.pathname.slice(1)].map(
      decodeURIComponent,
    );
    return { url, user, password, database };
  } catch {
    throw badUrl("mysql", DEFAULT_PORT);
  }
}

export function parseUrl(text: string): MysqlAddress {
  const { url, user, password, database } = partsOf(text);
  // The rest of a password with one of / ? # in it would be read, and shown, as a host or a database.
  if (url.hostname === "" || url.hash !== "" || /^[^=]*@/.test(url.pathname + url.search)) {
    throw badUrl("mysql", DEFAULT_PORT);
  }
  if (database === "") throw new UsageError("The database URL must name a database, as in mysql://user@host/shop.");
  return {
    engine: "mysql",
    host: url.hostname.replace(/^\[(.*)\]$/, "$1"),
    port: Number(url.port || DEFAULT_PORT),
    database,
    user,
    password: async () => password || (process.env.MYSQL_PWD ?? ""),
    ways: waysOf(url.searchParams),
  };
}
