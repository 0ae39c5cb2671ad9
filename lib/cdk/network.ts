import { aws_ec2 as ec2, Fn, RemovalPolicies, aws_rds as rds } from "aws-cdk-lib";
import { Construct } from "constructs";
import type { NetworkSettings } from "../config/database.ts";
import { UsageError } from "../model/errors.ts";
import type { Settings } from "./props.ts";
import { acknowledge, removalPolicy, warn } from "./support.ts";

type Endpoint = NonNullable<NetworkSettings["endpoints"]>[number];

const GATEWAYS = { s3: ec2.GatewayVpcEndpointAwsService.S3, dynamodb: ec2.GatewayVpcEndpointAwsService.DYNAMODB };

/** Where the functions run, and how they reach AWS from there. */
export class Network extends Construct {
  readonly vpc: ec2.IVpc;
  readonly subnets: ec2.SubnetSelection;
  /** Shared by the functions that run in the VPC. */
  readonly securityGroup: ec2.ISecurityGroup;
  /** Environment variables that point the functions at an endpoint with no private DNS name. */
  readonly environment: Record<string, string> = {};

  constructor(scope: Construct, settings: Settings, needsSecrets: boolean) {
    super(scope, "Network");
    const { network } = settings.config;
    const { vpc, vpcSubnets, cluster } = settings.existing;
    const passedIn = vpc ?? (cluster instanceof rds.DatabaseCluster ? cluster.vpc : undefined);
    const existing = this.#imported(network) ?? (passedIn && { vpc: passedIn, subnets: vpcSubnets });
    this.vpc = existing?.vpc ?? this.#newVpc(settings);
    this.subnets = existing?.subnets ?? {};
    this.securityGroup = new ec2.SecurityGroup(this, "Functions", {
      vpc: this.vpc,
      description: "Tidegate functions",
      allowAllOutbound: false,
    });
    // Allowing only the gateway endpoints would need their prefix lists, which take an AWS account to look up.
    this.securityGroup.connections.allowToAnyIpv4(ec2.Port.HTTPS, "AWS services");

    const needed: Endpoint[] = needsSecrets ? ["s3", "dynamodb", "secretsmanager"] : ["s3", "dynamodb"];
    for (const name of new Set(network.endpoints ?? (existing ? [] : needed))) {
      if (name === "secretsmanager") this.#addSecretsEndpoint(!existing);
      else this.#addGateway(name, network);
    }
    if (existing && !network.endpoints && !this.#hasNat()) {
      warn(
        this,
        `The functions must reach ${needed.join(", ")} from the existing VPC. ` +
          "List in network.endpoints those to add, or set it to [] if the VPC has them or a NAT gateway.",
        "endpoints",
      );
    }
  }

  #newVpc({ config, existing }: Settings): ec2.IVpc {
    if (existing.cluster || config.database.existing || existing.vpcSubnets) {
      throw new UsageError(
        "An existing cluster or subnet needs its VPC. Set network.vpcId and network.subnetIds, or pass `vpc`.",
      );
    }
    const vpc = new ec2.Vpc(this, "Vpc", {
      maxAzs: 2,
      natGateways: 0,
      restrictDefaultSecurityGroup: false,
      subnetConfiguration: [{ name: "Isolated", subnetType: ec2.SubnetType.PRIVATE_ISOLATED, cidrMask: 20 }],
    });
    RemovalPolicies.of(vpc).apply(removalPolicy(config));
    acknowledge(vpc, { VPC7: "The VPC has no route to the internet, and flow logs would bill while it is idle." });
    return vpc;
  }

  #imported({ vpcId, subnetIds }: NetworkSettings) {
    if (!vpcId && !subnetIds) return undefined;
    if (!vpcId || !subnetIds) throw new UsageError("network.vpcId and network.subnetIds go together. Set both.");
    // The CDK wants a zone and route tables, and warns without them, though nothing here reads either.
    const availabilityZones = [Fn.select(0, Fn.getAzs())];
    const vpc = ec2.Vpc.fromVpcAttributes(this, "ExistingVpc", { vpcId, availabilityZones });
    const subnets = subnetIds.map((subnetId, index) =>
      ec2.Subnet.fromSubnetAttributes(this, `Subnet${index}`, { subnetId, routeTableId: "unknown" }),
    );
    return { vpc, subnets: { subnets } };
  }

  #hasNat(): boolean {
    const { subnets } = this.vpc.selectSubnets(this.subnets);
    return subnets.every((subnet) => this.vpc.privateSubnets.includes(subnet));
  }

  /** In a shared VPC, private DNS would send everyone's calls to an endpoint that lets only Tidegate in. */
  #addSecretsEndpoint(privateDnsEnabled: boolean): void {
    const endpoint = new ec2.InterfaceVpcEndpoint(this, "secretsmanager", {
      vpc: this.vpc,
      subnets: this.subnets,
      service: ec2.InterfaceVpcEndpointAwsService.SECRETS_MANAGER,
      open: false,
      privateDnsEnabled,
    });
    endpoint.connections.allowDefaultPortFrom(this.securityGroup);
    if (privateDnsEnabled) return;
    // The first entry is the regional one, as "zone id:name".
    const host = Fn.select(1, Fn.split(":", Fn.select(0, endpoint.vpcEndpointDnsEntries)));
    this.environment.AWS_ENDPOINT_URL_SECRETS_MANAGER = `https://${host}`;
  }

  #addGateway(name: keyof typeof GATEWAYS, network: NetworkSettings): void {
    const routeTableIds = network.vpcId
      ? network.routeTableIds
      : this.vpc.selectSubnets(this.subnets).subnets.map(({ routeTable }) => routeTable.routeTableId);
    if (!routeTableIds) throw new UsageError(`The ${name} endpoint needs network.routeTableIds. Set it.`);
    new ec2.CfnVPCEndpoint(this, name, {
      vpcId: this.vpc.vpcId,
      serviceName: GATEWAYS[name].name,
      vpcEndpointType: "Gateway",
      routeTableIds: [...new Set(routeTableIds)],
    });
  }
}
