import {
  ArnFormat,
  aws_ec2 as ec2,
  aws_iam as iam,
  type aws_kms as kms,
  aws_rds as rds,
  Stack,
  aws_secretsmanager as secrets,
} from "aws-cdk-lib";
import { Construct } from "constructs";
import type { DatabaseSettings } from "../config/database.ts";
import { UsageError } from "../model/errors.ts";
import { AURORA, newCluster } from "./cluster.ts";
import type { Network } from "./network.ts";
import type { Settings } from "./props.ts";
import { acknowledge, removalPolicy } from "./support.ts";

export function usesPassword({ config: { database }, existing }: Settings): boolean {
  const hasSecret = existing.secret !== undefined || database.secretArn !== undefined;
  if (hasSecret && database.login === "iam") {
    throw new UsageError('database.login is "iam", which uses no secret. Remove the secret, or use "password".');
  }
  return hasSecret || database.login === "password";
}

/** The cluster, new or not, and the login that applies changes to it. */
export class Database extends Construct {
  readonly cluster: rds.IDatabaseCluster;
  /** Undefined if no administrator is known. There is then no deploy-time step. */
  readonly adminSecret: secrets.ISecret | undefined;
  /** Undefined for an IAM login. */
  readonly secret: secrets.ISecret | undefined;
  /** The stack made that secret, so the deploy-time step sets the user's password from it. */
  readonly ownsSecret: boolean;
  readonly #hashKey: secrets.ISecret | undefined;
  readonly #settings: DatabaseSettings;
  readonly #key: kms.IKey;

  constructor(scope: Construct, settings: Settings, network: Network, key: kms.IKey) {
    super(scope, "Database");
    const { database } = settings.config;
    this.#settings = database;
    this.#key = key;
    this.cluster = settings.existing.cluster ?? this.#imported() ?? newCluster(this, settings.config, network, key);
    this.adminSecret =
      settings.existing.adminSecret ??
      this.#importSecret("ExistingAdminSecret", database.existing?.adminSecretArn) ??
      (this.cluster as Partial<rds.DatabaseCluster>).secret;
    const given = settings.existing.secret ?? this.#importSecret("ExistingSecret", database.secretArn);
    this.#hashKey = this.#importSecret("HashKeySecret", settings.config.hashKeySecretArn);
    this.ownsSecret = usesPassword(settings) && !given;
    this.secret = this.ownsSecret ? this.#newSecret(settings) : given;
    this.#check();
    this.#admit(network.securityGroup);
  }

  /** With the key of the keyed hash, which a function reads as it connects. */
  grantLogin(role: iam.IRole): void {
    if (this.#hashKey) this.grantReadSecret(role, this.#hashKey);
    if (this.secret) {
      this.grantReadSecret(role, this.secret);
      return;
    }
    const user = Stack.of(this.cluster).formatArn({
      service: "rds-db",
      resource: "dbuser",
      resourceName: `${this.cluster.clusterResourceIdentifier}/${this.#settings.user}`,
      arnFormat: ArnFormat.COLON_RESOURCE_NAME,
    });
    role.addToPrincipalPolicy(new iam.PolicyStatement({ actions: ["rds-db:connect"], resources: [user] }));
  }

  /** The secret's own `grantRead` edits its key's policy, which ties a key in another stack to this one. */
  grantReadSecret(grantee: iam.IGrantable, secret: secrets.ISecret): void {
    const resourceArns = [secret.secretFullArn ?? `${secret.secretArn}-??????`];
    iam.Grant.addToPrincipal({ grantee, actions: ["secretsmanager:GetSecretValue"], resourceArns });
    (secret.encryptionKey ?? this.#key).grantDecrypt(grantee);
  }

  /** The rules belong to this stack, so that a cluster in another stack does not come to depend on it. */
  #admit(functions: ec2.ISecurityGroup): void {
    const port = ec2.Port.tcp(this.cluster.clusterEndpoint.port);
    const { securityGroups } = this.cluster.connections;
    if (securityGroups.length > 0) functions.connections.allowTo(this.cluster, port, "Tidegate");
    else functions.connections.allowToAnyIpv4(port, "A cluster whose security groups are not known");
  }

  #check(): void {
    const { engine, schema, existing } = this.#settings;
    const actual = this.cluster.engine?.engineType;
    if (actual !== undefined && !actual.includes(engine)) {
      throw new UsageError(`The cluster is ${actual}, but database.engine is "${engine}". Set it to match.`);
    }
    if (!this.adminSecret && (schema !== undefined || this.ownsSecret)) {
      const job = schema === undefined ? "Setting a new password" : "Running database.schema";
      throw new UsageError(
        `${job} needs an administrator. Set database.existing.adminSecretArn or pass \`adminSecret\`.`,
      );
    }
    if (existing && !existing.resourceId && !this.secret) {
      throw new UsageError("An IAM login needs database.existing.resourceId. Set it, or set database.secretArn.");
    }
  }

  #imported(): rds.IDatabaseCluster | undefined {
    const { existing, engine } = this.#settings;
    if (!existing) return undefined;
    return rds.DatabaseCluster.fromDatabaseClusterAttributes(this, "ExistingCluster", {
      clusterIdentifier: existing.identifier,
      clusterResourceIdentifier: existing.resourceId,
      clusterEndpointAddress: existing.endpoint,
      port: existing.port ?? AURORA[engine].port,
      securityGroups: existing.securityGroupIds.map((id, index) =>
        ec2.SecurityGroup.fromSecurityGroupId(this, `ExistingGroup${index}`, id),
      ),
    });
  }

  #importSecret(id: string, arn: string | undefined): secrets.ISecret | undefined {
    return arn === undefined ? undefined : secrets.Secret.fromSecretCompleteArn(this, id, arn);
  }

  #newSecret({ config }: Settings): secrets.ISecret {
    const secret = new secrets.Secret(this, "Secret", {
      description: "The database login that Tidegate applies changes with",
      encryptionKey: this.#key,
      generateSecretString: {
        secretStringTemplate: JSON.stringify({ username: config.database.user }),
        generateStringKey: "password",
        excludePunctuation: true,
      },
      removalPolicy: removalPolicy(config),
    });
    acknowledge(secret, { SMG4: "The default IAM login has no password. To rotate one, pass a secret that rotates." });
    return secret;
  }
}
