import { randomUUID } from "node:crypto";
import { gunzipSync, gzipSync } from "node:zlib";
import { DynamoDBClient, type DynamoDBClientConfig } from "@aws-sdk/client-dynamodb";
import { DynamoDBDocumentClient, GetCommand, UpdateCommand } from "@aws-sdk/lib-dynamodb";
import { awsFault, REQUEST_TIMEOUTS } from "../model/aws.ts";
import { Unavailable } from "../model/errors.ts";
import {
  type Checkpoint,
  type CheckpointStore,
  FIRST_CHECKPOINT,
  type Lanes,
  type StreamRecord,
} from "./checkpoint.ts";

const CHECKPOINT_VERSION = 1;
/** Every write is billed by the item's size, so beyond this the lanes are stored as gzipped JSON. */
const PLAIN_LANES_BYTES = 2 * 1024;
/** Beyond this they move to a snapshot, and the item keeps only those that have changed since. */
const PACKED_LANES_BYTES = 4 * 1024;
/** An item holds 400 KB. */
const SNAPSHOT_PART_BYTES = 256 * 1024;

const FIRST_PAUSED = "#paused = if_not_exists(#paused, :paused)";
const NOT_NEWER = "(attribute_not_exists(#version) OR #version <= :version)";
const NOT_AHEAD =
  "(attribute_not_exists(#checkpoint) OR #checkpoint.#token.#epoch < :epoch OR " +
  "(#checkpoint.#token.#epoch = :epoch AND #checkpoint.#token.#commit <= :commit))";
const NOT_SAVED_SINCE = "(attribute_not_exists(#saves) OR #saves = :saves)";

interface SnapshotName {
  readonly id: string;
  /** Two sets of items take turns, so that the one in use is not overwritten. */
  readonly slot: number;
  readonly parts: number;
}

interface Item extends Partial<Omit<StreamRecord, "checkpoint">> {
  readonly version?: number;
  readonly checkpoint?: Omit<Checkpoint, "lanes"> & {
    readonly lanes: Lanes | Uint8Array;
    readonly snapshot?: SnapshotName;
  };
  /** Of a snapshot's part. */
  readonly id?: string;
  readonly bytes?: Uint8Array;
}

/** No stream's name holds a `#`. */
const keyOf = (stream: string, partition?: string) => (partition === undefined ? stream : `${stream}#${partition}`);
const partKey = (key: string, slot: number, part: number) => `${key}#lanes-${slot}-${part}`;

export const createDynamoClient = (config: DynamoDBClientConfig = {}): DynamoDBClient =>
  new DynamoDBClient({ requestHandler: REQUEST_TIMEOUTS, ...config });

/** One item for each stream and one for each of its partitions, in a table whose partition key is the string `stream`. */
export class DynamoCheckpoints implements CheckpointStore {
  readonly #client: DynamoDBDocumentClient;
  /** The last read or written under each key. A snapshot never changes, so a warm function reads it once. */
  readonly #snapshots = new Map<string, { name: SnapshotName; lanes: Lanes }>();

  constructor(
    client: DynamoDBClient,
    private readonly table: string,
  ) {
    this.#client = DynamoDBDocumentClient.from(client, { marshallOptions: { removeUndefinedValues: true } });
  }

  async read(stream: string, partition?: string): Promise<StreamRecord> {
    const key = keyOf(stream, partition);
    const [item, own = item] = await Promise.all([this.#get(stream), key === stream ? undefined : this.#get(key)]);
    const { paused, runRequests = 0, parallel } = item;
    if (!own.checkpoint) return { checkpoint: undefined, paused, runRequests, parallel };
    const { snapshot, lanes: changed, ...stored } = own.checkpoint;
    const earlier = await this.#readSnapshot(key, snapshot);
    const lanes = Object.entries({ ...earlier, ...unpack(changed) }).filter(([, lane]) => Object.keys(lane).length > 0);
    // A stale runner can overwrite a snapshot. A run that audits then rebuilds it.
    const lost = earlier ? {} : { dueMs: 0, auditOwed: true };
    const checkpoint = { ...FIRST_CHECKPOINT, ...stored, ...lost, lanes: Object.fromEntries(lanes) };
    return { checkpoint, paused, runRequests, parallel, saves: own.saves };
  }

  async save(stream: string, checkpoint: Checkpoint, paused: boolean, saves?: number): Promise<boolean> {
    const { epoch, commit, partition } = checkpoint.token;
    const key = keyOf(stream, partition);
    const lanes = await this.#storeLanes(key, checkpoint.lanes);
    const stored = { ...checkpoint, token: { epoch, commit, partition }, ...lanes };
    const values = { ":checkpoint": stored, ":paused": paused, ":epoch": epoch, ":commit": commit, ":one": 1 };
    const set = `#checkpoint = :checkpoint, ${FIRST_PAUSED} ADD #saves :one`;
    const condition = `${NOT_NEWER} AND ${NOT_AHEAD}`;
    if (saves === undefined) return await this.#update(key, set, values, condition);
    return await this.#update(key, set, { ...values, ":saves": saves }, `${condition} AND ${NOT_SAVED_SINCE}`);
  }

  async setParallel(stream: string, parallel: number, paused: boolean): Promise<void> {
    const values = { ":parallel": parallel, ":paused": paused, ":one": 1 };
    await this.#update(stream, `#parallel = :parallel, ${FIRST_PAUSED} ADD #runRequests :one`, values);
  }

  async setPaused(stream: string, paused: boolean): Promise<void> {
    await this.#update(stream, "#paused = :paused ADD #runRequests :one", { ":paused": paused, ":one": 1 });
  }

  async requestRun(stream: string): Promise<void> {
    await this.#update(stream, "#runRequests = if_not_exists(#runRequests, :none) + :one", { ":none": 0, ":one": 1 });
  }

  async #readSnapshot(key: string, name: SnapshotName | undefined): Promise<Lanes | undefined> {
    const known = this.#snapshots.get(key);
    if (name && known?.name.id === name.id) return known.lanes;
    this.#snapshots.delete(key);
    if (!name) return {};
    const keys = Array.from({ length: name.parts }, (_, part) => partKey(key, name.slot, part));
    const parts = await Promise.all(keys.map((each) => this.#get(each)));
    if (parts.some(({ id }) => id !== name.id)) return undefined;
    const lanes = unpack(Buffer.concat(parts.flatMap(({ bytes }) => bytes ?? [])));
    this.#snapshots.set(key, { name, lanes });
    return lanes;
  }

  /** Returns what the checkpoint's own item holds of the lanes. */
  async #storeLanes(key: string, lanes: Lanes) {
    const last = this.#snapshots.get(key);
    const changed = pack(changesSince(last?.lanes ?? {}, lanes));
    if (!(changed instanceof Uint8Array) || changed.length <= PACKED_LANES_BYTES) {
      return { lanes: changed, snapshot: last?.name };
    }
    const bytes = gzipSync(JSON.stringify(lanes));
    const parts = Math.ceil(bytes.length / SNAPSHOT_PART_BYTES);
    const snapshot = { id: randomUUID(), slot: 1 - (last?.name.slot ?? 1), parts };
    for (let part = 0; part < parts; part++) {
      const slice = bytes.subarray(part * SNAPSHOT_PART_BYTES, (part + 1) * SNAPSHOT_PART_BYTES);
      const values = { ":id": snapshot.id, ":bytes": slice };
      await this.#update(partKey(key, snapshot.slot, part), "#id = :id, #bytes = :bytes", values);
    }
    this.#snapshots.set(key, { name: snapshot, lanes });
    return { lanes: {}, snapshot };
  }

  async #get(stream: string): Promise<Item> {
    const command = new GetCommand({ TableName: this.table, Key: { stream }, ConsistentRead: true });
    const reply = await this.#client.send(command).catch((error) => {
      throw this.#fault(error, "read", stream);
    });
    const item: Item = reply.Item ?? {};
    if ((item.version ?? 0) <= CHECKPOINT_VERSION) return item;
    throw new Unavailable(
      `The checkpoint of stream ${stream} has format ${item.version}, and this Tidegate reads up to ${CHECKPOINT_VERSION}. ` +
        "Use the newer release that wrote it.",
    );
  }

  /** Returns whether the condition held. */
  async #update(stream: string, set: string, values: Record<string, unknown>, condition = NOT_NEWER): Promise<boolean> {
    const update = `SET #version = :version, ${set}`;
    const names = `${update} ${condition}`.match(/#\w+/g) ?? [];
    const command = new UpdateCommand({
      TableName: this.table,
      Key: { stream },
      UpdateExpression: update,
      ConditionExpression: condition,
      ExpressionAttributeNames: Object.fromEntries(names.map((name) => [name, name.slice(1)])),
      ExpressionAttributeValues: { ...values, ":version": CHECKPOINT_VERSION },
    });
    try {
      await this.#client.send(command);
      return true;
    } catch (error) {
      if ((error as Error).name !== "ConditionalCheckFailedException") throw this.#fault(error, "write", stream);
      // A token that is ahead is no fault. Reading refuses a newer format.
      await this.#get(stream);
      return false;
    }
  }

  #fault(error: unknown, verb: string, stream: string): Error {
    const remedy = "Check that the table exists, and allow dynamodb:GetItem and dynamodb:UpdateItem on it.";
    return awsFault(error, `${verb} the checkpoint of stream ${stream} in ${this.table}`, remedy);
  }
}

/** A lane that has gone is left empty. */
function changesSince(earlier: Lanes, lanes: Lanes): Lanes {
  const differs = (name: string) =>
    earlier[name] !== lanes[name] && JSON.stringify(earlier[name]) !== JSON.stringify(lanes[name]);
  const names = Object.keys({ ...earlier, ...lanes }).filter(differs);
  return Object.fromEntries(names.map((name) => [name, lanes[name] ?? {}]));
}

function pack(lanes: Lanes): Lanes | Uint8Array {
  const json = Buffer.from(JSON.stringify(lanes));
  return json.length <= PLAIN_LANES_BYTES ? lanes : gzipSync(json);
}

const unpack = (lanes: Lanes | Uint8Array): Lanes =>
  lanes instanceof Uint8Array ? JSON.parse(gunzipSync(lanes).toString()) : lanes;
