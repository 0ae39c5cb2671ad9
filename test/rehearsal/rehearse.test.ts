import { once } from "node:events";
import { createServer } from "node:net";
import { delimiter, resolve } from "node:path";
import { describe, expect, it } from "vitest";
import { tidegate } from "../support/cli.ts";
import { tempFolder } from "../support/folder.ts";
import { cleanUpLater, orSkip } from "../support/lifetime.ts";
import { motoBin } from "../support/servers/moto.ts";
import { mysqlBin } from "../support/servers/mysql.ts";
import { postgresBin } from "../support/servers/postgres.ts";

const CHANGES = resolve("examples/orders/changes");
const schema = resolve("examples/orders/schema.sql");

/** A PATH that has moto and this database, as a user's would. */
const pathWith = async (database) =>
  [await orSkip(motoBin()), await orSkip(database()), process.env.PATH].join(delimiter);
const project = (config, files = {}) => tempFolder({ "tidegate.config.json": JSON.stringify(config), ...files });

describe("tidegate rehearse", () => {
  it("runs a configuration of real resources without reaching them, or any endpoint in the environment", async () => {
    let connections = 0;
    const server = createServer((socket) => {
      connections++;
      socket.destroy();
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    cleanUpLater(() => server.close());
    const { port } = server.address();
    const decoy = `http://127.0.0.1:${port}`;
    const tables = { customers: { set: { email: "HMAC_SHA256(email)" } } };
    const cwd = project({
      streams: { orders: { prefix: "dms/shop", settleSeconds: 1, constraints: "replica", tables } },
      hashKeySecretArn: "arn:aws:secretsmanager:eu-west-2:111122223333:secret:pepper-AbCdEf",
      bucketName: "change-files",
      network: { vpcId: "vpc-1", subnetIds: ["subnet-1"] },
      database: { name: "my-shop", existing: { identifier: "shop", endpoint: "127.0.0.1", port } },
    });
    const endpoints = ["", "_S3", "_SQS", "_DYNAMODB", "_SECRETS_MANAGER"].map((name) => `AWS_ENDPOINT_URL${name}`);
    const env = {
      ...Object.fromEntries(
        [...endpoints, "HTTP_PROXY", "AWS_EC2_METADATA_SERVICE_ENDPOINT"].map((name) => [name, decoy]),
      ),
      AWS_PROFILE: "production",
      AWS_USE_FIPS_ENDPOINT: "true",
      PGSSLMODE: "verify-full",
      PATH: await pathWith(postgresBin),
    };
    const { status, stdout, stderr } = await tidegate(["rehearse", CHANGES, "--schema", schema], { cwd, env });

    expect(stderr).toMatch(/Uploading 2 files to s3:\S+\/dms\/shop\/\n.*checkpoint in DynamoDB is at commit 1\.\n$/s);
    expect(stdout).toMatch(/Z INFO +orders +commit 1: 9 rows, 4 transactions/);
    expect([status, connections]).toEqual([0, 0]);
  });

  it("prints a halt on MySQL as JSON, after waiting for stragglers, and exits with 1", async () => {
    // A run leaves a wait this long to a later one, which the rehearsal must start.
    const cwd = project(
      { streams: { shop: { settleSeconds: 14 } }, database: { engine: "mysql", schema } },
      { "in/customers-1.csv": "id,email\n1,a@example.com\n", "in/customers-2.csv": "id,town\n2,Leeds\n" },
    );
    const env = { PATH: await pathWith(mysqlBin) };
    const { status, stdout, stderr } = await tidegate(["rehearse", "in", "--json"], { cwd, env });

    expect(stderr).toMatch(/is at commit 1\.\n$/);
    const lines = stdout
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
    expect(lines).toContainEqual(expect.objectContaining({ event: "halt", code: "unknown-column", level: "ERROR" }));
    expect(lines).toContainEqual(expect.objectContaining({ Halted: 1 }));
    expect(status).toBe(1);
  });

  it("says all that must be installed", async () => {
    const cwd = project({ streams: { orders: {} }, database: { engine: "mysql" } });
    const { status, stderr } = await tidegate(["rehearse", CHANGES], { cwd, env: { PATH: tempFolder() } });
    expect(stderr).toMatch(/Install them.*\n {2}moto.*pipx install.*\n {2}MySQL 8.0.*\n {2}OpenSSL.*\n$/);
    expect(status).toBe(1);
  });

  it.each([
    [["s3://bucket/orders"], /local files only/],
    [[CHANGES], /no stream changes. Say which, with --stream.* has a, b/],
    [["empty", "--stream", "a"], /empty has no files/],
  ])("refuses %j before it starts anything", async (args, message) => {
    const cwd = project({ streams: { a: {}, b: {} } }, { "empty/.keep": "" });
    expect(await tidegate(["rehearse", ...args], { cwd })).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(message),
    });
  });
});
