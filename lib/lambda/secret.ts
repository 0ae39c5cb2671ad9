import { GetSecretValueCommand, SecretsManagerClient } from "@aws-sdk/client-secrets-manager";
import { awsFault, REQUEST_TIMEOUTS } from "../model/aws.ts";
import { Unavailable } from "../model/errors.ts";

export interface Credentials {
  readonly username: string;
  readonly password: string;
}

const client = new SecretsManagerClient({ requestHandler: REQUEST_TIMEOUTS });

export async function readSecretText(arn: string): Promise<string> {
  const reply = await client.send(new GetSecretValueCommand({ SecretId: arn })).catch((error: Error) => {
    const remedy = "Check that it exists, and that its KMS key is the pipeline's or the account's default.";
    throw awsFault(error, `read the secret ${arn}`, remedy);
  });
  return reply.SecretString ?? "";
}

/** Reads the secret each time, so that a rotated password, or user, is never stale. */
export async function readSecret(arn: string): Promise<Credentials> {
  const { username, password } = parse(await readSecretText(arn));
  if (typeof username === "string" && typeof password === "string") return { username, password };
  throw new Unavailable(`The secret ${arn} must be JSON with a "username" and a "password".`);
}

function parse(text: string): Record<string, unknown> {
  try {
    return { ...JSON.parse(text) };
  } catch {
    // The parser's own message would quote the secret.
    return {};
  }
}
