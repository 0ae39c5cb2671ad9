/** What keeps a rehearsal, and the tests, away from real AWS. */

/** The account that moto answers as. */
export const ACCOUNT = "123456789012";
export const REGION = "us-east-1";

export const arnOf = (service: string, resource: string): string =>
  `arn:aws:${service}:${REGION}:${ACCOUNT}:${resource}`;

/** Dummy credentials, no profile, no instance metadata and no telemetry. */
export const offlineEnv = {
  AWS_ACCESS_KEY_ID: "testing",
  AWS_SECRET_ACCESS_KEY: "testing",
  AWS_REGION: REGION,
  AWS_DEFAULT_REGION: REGION,
  AWS_CONFIG_FILE: "/dev/null",
  AWS_SHARED_CREDENTIALS_FILE: "/dev/null",
  AWS_EC2_METADATA_DISABLED: "true",
  AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: "true",
  CDK_DISABLE_CLI_TELEMETRY: "true",
  CDK_DISABLE_VERSION_CHECK: "true",
};

/** Removes every variable that could point the SDK, the CDK, moto or a database driver at something real. */
export function goOffline(env: NodeJS.ProcessEnv): void {
  for (const name of Object.keys(env)) {
    if (/^(AWS_|BOTO_|CDK_|MOTO_|MYSQL|PG)|_PROXY$/i.test(name)) delete env[name];
  }
  Object.assign(env, offlineEnv);
}
