/** Stands between a function and moto, records each call, and refuses those that the function's role does not grant. */
import { once } from "node:events";
import { createServer, type IncomingMessage, type RequestListener, request, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import type { Defer } from "./aws.ts";
import { arnOf } from "./offline.ts";
import type { Json } from "./template.ts";

interface Call {
  action: string;
  resource: string;
  allowed: boolean;
}

/** A condition is not evaluated: with one, a statement denies but never allows. */
export function allows(statements: Json[], action: string, resource: string): boolean {
  const covers = (patterns: string | string[], value: string) =>
    [patterns].flat().some((pattern) => {
      const expression = pattern.replace(/[^\w*?]/g, "\\$&").replaceAll("*", ".*");
      return new RegExp(`^${expression.replaceAll("?", ".")}$`, "s").test(value);
    });
  const matching = statements.filter((each) => covers(each.Action, action) && covers(each.Resource, resource));
  return matching.some(({ Condition }) => !Condition) && matching.every(({ Effect }) => Effect === "Allow");
}

/** The IAM action and resource of a request. One that is not known here gets an action that no role grants. */
function callOf({ method, url = "", headers }: IncomingMessage, body: Buffer): [string, string] {
  const service = /Credential=(?:[^/]+\/){3}([^/]+)/.exec(headers.authorization ?? "")?.[1];
  const operation = String(headers["x-amz-target"]).split(".")[1];
  const { pathname, searchParams } = new URL(url, "http://localhost");
  const path = decodeURIComponent(pathname).slice(1);
  if (service === "dynamodb")
    return [`dynamodb:${operation}`, arnOf(service, `table/${JSON.parse(`${body}`).TableName}`)];
  if (service === "secretsmanager") return [`secretsmanager:${operation}`, JSON.parse(`${body}`).SecretId];
  if (service === "lambda" && path.endsWith("/invocations")) {
    return ["lambda:InvokeFunction", arnOf(service, `function:${path.split("/")[2]}`)];
  }
  if (service === "s3" && (method === "GET" || method === "HEAD")) {
    if (searchParams.has("list-type")) return ["s3:ListBucket", `arn:aws:s3:::${path.replace(/\/$/, "")}`];
    const plain = [...searchParams.keys()].every((key) => key === "x-id");
    if (plain && /\/./.test(path)) return ["s3:GetObject", `arn:aws:s3:::${path}`];
  }
  return [`${service}:${method} ${operation ?? url}`, path];
}

/** Starts an HTTP server on loopback, and gives its address. */
export async function serve(listener: RequestListener, defer: Defer): Promise<string> {
  const server = createServer(listener).listen(0, "127.0.0.1");
  await once(server, "listening");
  defer(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

interface ProxyOptions {
  moto: string;
  /** The role's policy statements. */
  statements: Json[];
  defer: Defer;
  /** Runs another of the stack's functions, since moto would need Docker for it. */
  invoke(arn: string, event: unknown): Promise<{ result?: unknown; error?: unknown }>;
}

export async function guardingProxy({ moto, statements, invoke, defer }: ProxyOptions) {
  const calls: Call[] = [];
  const listener: RequestListener = async (incoming, response) => {
    const body = await buffer(incoming).catch(() => undefined);
    if (!body) return;
    const [action, resource] = callOf(incoming, body);
    const allowed = allows(statements, action, resource);
    calls.push({ action, resource, allowed });
    if (!allowed) return deny(response, action);
    if (action === "lambda:InvokeFunction") {
      const { result, error } = await invoke(resource, JSON.parse(`${body}`));
      response.writeHead(200, error ? { "x-amz-function-error": "Unhandled" } : {});
      return void response.end(JSON.stringify(error ?? result ?? null));
    }
    const { method, headers } = incoming;
    // Node's global agent may be set to use a proxy.
    request(moto, { method, headers, path: incoming.url, agent: false }, (reply) => {
      reply.pipe(response.writeHead(reply.statusCode ?? 502, reply.headers));
      response.on("close", () => reply.destroy());
    })
      .on("error", () => response.destroy())
      .end(body);
  };
  return { url: await serve(listener, defer), calls };
}

function deny(response: ServerResponse, action: string): void {
  const message = `not authorized to perform ${action}`;
  if (action.startsWith("s3:")) {
    response.writeHead(403).end(`<Error><Code>AccessDenied</Code><Message>${message}</Message></Error>`);
  } else {
    response.writeHead(400).end(JSON.stringify({ __type: "AccessDeniedException", message }));
  }
}
