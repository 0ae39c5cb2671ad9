import type { Readable } from "node:stream";
import { GetObjectCommand, ListObjectsV2Command, S3Client, type S3ClientConfig } from "@aws-sdk/client-s3";
import { awsFault, REQUEST_TIMEOUTS, statusOf } from "../model/aws.ts";
import { Outdated, Transient } from "../model/errors.ts";
import type { ListableInbox, Page, StoredFile } from "./inbox.ts";

/** Requests in a row that bring no byte, after which a read gives up. */
const FRUITLESS_REQUESTS = 3;
const STALL_MS = 30_000;

/** A client with timeouts. It honours `AWS_ENDPOINT_URL`, with the bucket in the path for a server on this machine. */
export function createS3Client(config: S3ClientConfig = {}): S3Client {
  const endpoint = process.env.AWS_ENDPOINT_URL_S3 ?? process.env.AWS_ENDPOINT_URL ?? "";
  const forcePathStyle = /^https?:\/\/(?:localhost|127\.[\d.]+|\[::1\])(?:[:/]|$)/.test(endpoint);
  return new S3Client({ requestHandler: REQUEST_TIMEOUTS, forcePathStyle, ...config });
}

export class S3Inbox implements ListableInbox {
  readonly kind: "bucket" | "file";
  readonly prefix: string;
  readonly location: string;

  /** A slash is added to a prefix that lacks one. With `only`, the inbox is that one file below the prefix. */
  constructor(
    private readonly client: S3Client,
    private readonly bucket: string,
    prefix: string,
    private readonly only?: string,
  ) {
    this.kind = only === undefined ? "bucket" : "file";
    this.prefix = prefix === "" || prefix.endsWith("/") ? prefix : `${prefix}/`;
    this.location = `s3://${bucket}/${this.prefix}${only ?? ""}`;
  }

  async list(after: string, limit: number, prefix = ""): Promise<Page> {
    const request = {
      Bucket: this.bucket,
      Prefix: this.prefix + (this.only ?? prefix),
      StartAfter: after === "" ? undefined : this.prefix + after,
      MaxKeys: limit,
    };
    let reply = await this.#list(request);
    // S3 may answer with no keys and yet have more, when it has passed many delete markers.
    while (reply.IsTruncated && !reply.Contents?.length) {
      reply = await this.#list({ ...request, ContinuationToken: reply.NextContinuationToken });
    }
    const files = (reply.Contents ?? []).map(({ Key = "", ETag = "", Size = 0, LastModified }) => ({
      name: Key.slice(this.prefix.length),
      version: ETag.replaceAll('"', ""),
      size: Size,
      modifiedMs: LastModified?.getTime() ?? 0,
    }));
    if (this.only !== undefined) return { files: files.filter(({ name }) => name === this.only), more: false };
    return { files, more: reply.IsTruncated === true };
  }

  read(file: StoredFile): AsyncIterable<Uint8Array> {
    return this.#bytes(file, 0, file.size);
  }

  async readRange(file: StoredFile, start: number, end: number): Promise<Uint8Array> {
    const chunks: Uint8Array[] = [];
    for await (const chunk of this.#bytes(file, start, Math.min(end, file.size))) chunks.push(chunk);
    return Buffer.concat(chunks);
  }

  #list(request: ListObjectsV2Command["input"]) {
    return this.client.send(new ListObjectsV2Command(request)).catch((error) => {
      throw awsFault(error, `list ${this.location}`, "Check the bucket's name and region, and allow s3:ListBucket.");
    });
  }

  /** A body that is cut short goes on from where it stopped. `If-Match` keeps every part to one version. */
  async *#bytes(file: StoredFile, start: number, end: number): AsyncIterable<Uint8Array> {
    let [position, fruitless] = [start, 0];
    while (position < end) {
      const body = await this.#get(file, position, end);
      fruitless++;
      for await (const chunk of untilCut(body, file)) {
        [position, fruitless] = [position + chunk.length, 0];
        yield chunk;
      }
      if (fruitless === FRUITLESS_REQUESTS) throw new Transient(`${file.name} was cut short at byte ${position}`);
    }
  }

  async #get({ name, version, size }: StoredFile, start: number, end: number): Promise<Readable> {
    // S3 sends a checksum only with a whole object.
    const range = start === 0 && end === size ? undefined : `bytes=${start}-${end - 1}`;
    const request = { Bucket: this.bucket, Key: this.prefix + name, IfMatch: `"${version}"`, Range: range };
    try {
      return (await this.client.send(new GetObjectCommand(request))).Body as Readable;
    } catch (error) {
      const replaced = [404, 412, 416].includes(statusOf(error) ?? 0) && (error as Error).name !== "NoSuchBucket";
      if (replaced) throw new Outdated(`${name} was removed or replaced while it was read`);
      const remedy = "Allow s3:GetObject, and kms:Decrypt if it has a KMS key. Restore it if it is archived.";
      throw awsFault(error, `read s3://${this.bucket}/${request.Key}`, remedy);
    }
  }
}

/** The body's chunks, ending early if the connection breaks or stalls. Time spent by the reader is no stall. */
async function* untilCut(body: Readable, { name }: StoredFile): AsyncIterable<Uint8Array> {
  const chunks: AsyncIterator<Uint8Array> = body[Symbol.asyncIterator]();
  try {
    for (;;) {
      const timer = setTimeout(() => body.destroy(), STALL_MS);
      const next = await chunks.next().finally(() => clearTimeout(timer));
      if (next.done) return;
      yield next.value;
    }
  } catch (error) {
    if (/checksum/i.test((error as Error).message)) throw new Transient(`${name} was damaged on the way from S3`);
  } finally {
    body.destroy();
  }
}
