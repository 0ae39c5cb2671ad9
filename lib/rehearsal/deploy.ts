/** Runs what `cdk deploy` would create: its bundles, environments, rules and policies, on moto and a real database. */
import { randomBytes, randomUUID } from "node:crypto";
import { json } from "node:stream/consumers";
import { PutObjectCommand } from "@aws-sdk/client-s3";
import type { Environment } from "../lambda/environment.ts";
import type { Aws, Defer } from "./aws.ts";
import { type DeployedFunction, deployFunction } from "./function.ts";
import { serve } from "./proxy.ts";
import { queuePoller } from "./queue.ts";
import { createResources } from "./resources.ts";
import { ADMIN, type Cluster } from "./servers/cluster.ts";
import { type Json, resolver, type Synthesized } from "./template.ts";

export interface DeployOptions {
  readonly aws: Aws;
  readonly cluster: Cluster;
  /** A database of that cluster, which the administrator owns. */
  readonly database: string;
  /** The Node binary that runs the functions. Default: this one. */
  readonly node?: string | undefined;
  readonly defer: Defer;
}

export type Deployment = Awaited<ReturnType<typeof deploy>>;

/** Creates the resources and functions, but leaves `runBootstrap` to the caller. A stack can be deployed many times. */
export async function deploy(synthesized: Synthesized, options: DeployOptions) {
  const { aws, cluster, node = process.execPath, defer } = options;
  const stack = resolver(synthesized.template, `t${randomBytes(6).toString("hex")}`, cluster);
  const resources = await createResources(aws, stack, ADMIN.password, defer);
  // These replace the template's values, so that no function can reach a real cluster that the template names.
  const databaseEnv = {
    TIDEGATE_DATABASE_HOST: cluster.host,
    TIDEGATE_DATABASE_PORT: cluster.port,
    TIDEGATE_DATABASE_NAME: options.database,
    TIDEGATE_DATABASE_CA_FILE: cluster.caFile,
  } satisfies Partial<Environment>;

  const functions: DeployedFunction[] = [];
  const find = (matches: (each: DeployedFunction) => boolean) => functions.find(matches) as DeployedFunction;
  const invokeOther = (arn: string, event: unknown) => find(({ name }) => arn.endsWith(`:${name}`)).invoke(event);
  const context = { synthesized, stack, aws, databaseEnv, node, defer, invokeOther };
  for (const properties of stack.all("AWS::Lambda::Function"))
    functions.push(await deployFunction(properties, context));
  const byId = (part: string) => find(({ id }) => id.includes(part));
  const [{ FunctionName }] = stack.all("AWS::Lambda::EventSourceMapping");
  const apply = find(({ name }) => name === FunctionName);

  /** Runs the deploy-time step, and gives the answer that CloudFormation would get. */
  async function runBootstrap(RequestType = "Create") {
    let answer: Json;
    const ResponseURL = await serve(async (request, response) => {
      answer = await json(request);
      response.end();
    }, defer);
    const [{ id, name: _, ...ResourceProperties }] = stack.all("Custom::TidegateDatabase");
    const ids = { StackId: "stack", RequestId: randomUUID(), LogicalResourceId: id };
    const { logs, error } = await byId("Provider").invoke({ RequestType, ResponseURL, ResourceProperties, ...ids });
    return { ...(answer ?? { Status: "FAILED", Reason: error?.errorMessage }), logs };
  }

  const { bucket, table } = resources;
  const drop = (Key: string, Body: string | Uint8Array) =>
    aws.s3.send(new PutObjectCommand({ Bucket: bucket, Key, Body }));
  const handlers = { apply, admin: byId("Admin"), worker: byId("Worker") };
  return { stack, bucket, table, ...handlers, runBootstrap, drop, ...queuePoller(aws.sqs, resources, apply) };
}
