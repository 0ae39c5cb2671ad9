/** Reads a synthesized template as CloudFormation would. */
import { ACCOUNT, arnOf, REGION } from "./offline.ts";

export const STACK_NAME = "Tidegate";

// biome-ignore lint/suspicious/noExplicitAny: a template is untyped JSON
export type Json = any;

export interface Synthesized {
  template: Json;
  /** The folder that would be zipped and uploaded under this S3 key. */
  assetFolder(key: string): string;
}

/** The template's resources of one type, each with its logical `id`. */
export const resourcesOf = (template: Json, type: string): Json[] =>
  Object.entries<Json>(template.Resources).flatMap(([id, resource]) =>
    resource.Type === type ? [{ id, ...resource }] : [],
  );

/** Resolves references, for resources named after `unique` and a cluster at that address. */
export function resolver(template: Json, unique: string, cluster: { host: string; port: string }) {
  const nameOf = (id: string) =>
    `${unique}-${id.slice(-32).toLowerCase()}${template.Resources[id].Properties?.FifoQueue ? ".fifo" : ""}`;
  /** Physical ids that only the service can choose, filled in as the resources are created. */
  const refs: Record<string, string> = {
    "AWS::Partition": "aws",
    "AWS::StackName": STACK_NAME,
    "AWS::Region": REGION,
    "AWS::AccountId": ACCOUNT,
  };

  function attribute(id: string, name: string): string {
    const known: Record<string, string> = {
      "AWS::S3::Bucket.Arn": `arn:aws:s3:::${nameOf(id)}`,
      "AWS::SQS::Queue.Arn": arnOf("sqs", nameOf(id)),
      "AWS::DynamoDB::Table.Arn": arnOf("dynamodb", `table/${nameOf(id)}`),
      "AWS::Lambda::Function.Arn": arnOf("lambda", `function:${nameOf(id)}`),
      "AWS::RDS::DBCluster.Endpoint.Address": cluster.host,
      "AWS::RDS::DBCluster.Endpoint.Port": cluster.port,
    };
    return known[`${template.Resources[id].Type}.${name}`] ?? `${nameOf(id)}.${name}`;
  }

  function resolve(value: Json): Json {
    if (Array.isArray(value)) return value.map(resolve);
    if (typeof value !== "object" || value === null) return value;
    if ("Ref" in value) return refs[value.Ref] ?? nameOf(value.Ref);
    if ("Fn::GetAtt" in value) return attribute(value["Fn::GetAtt"][0], value["Fn::GetAtt"][1]);
    if ("Fn::Join" in value) return resolve(value["Fn::Join"][1]).join(value["Fn::Join"][0]);
    return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, resolve(inner)]));
  }

  /** The resources of one type, each as its properties with its logical `id` and physical `name`. */
  const all = (type: string): Json[] =>
    resourcesOf(template, type).map(({ id, Properties }) => ({ id, name: nameOf(id), ...resolve(Properties) }));

  return { refs, resolve, all };
}

export type Resolver = ReturnType<typeof resolver>;
