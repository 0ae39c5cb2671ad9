import type { StreamSettings } from "../config/stream.ts";
import { createS3Client, S3Inbox } from "../inbox/s3.ts";
import { createDynamoClient, DynamoCheckpoints } from "../state/dynamo.ts";
import { readConfiguration, STREAMS_FILE, variable } from "./environment.ts";

export type PipelineContext = ReturnType<typeof pipelineContext>;

/**
 * Logs in afresh each time. The caller closes the connection, or Aurora never pauses.
 * Most wake-ups find nothing to do, and need no driver.
 */
const connect = async () => (await import("./database.ts")).connectDatabase();

function takeOverCommand(stream: string): string {
  const [stack, ...path] = variable("TIDEGATE_PIPELINE").split("/");
  const server = `${variable("TIDEGATE_DATABASE_HOST")}:${variable("TIDEGATE_DATABASE_PORT")}`;
  const to = `${variable("TIDEGATE_DATABASE_ENGINE")}://USER:PASSWORD@${server}/${variable("TIDEGATE_DATABASE_NAME")}`;
  const pipeline = path.join("").replace(/[^A-Za-z0-9]/g, "");
  const flags = { stack, pipeline, region: process.env.AWS_REGION, stream, to };
  const given = Object.entries(flags).flatMap(([flag, value]) => (value ? `--${flag} ${value}` : []));
  return `tidegate apply ${given.join(" ")}`;
}

/** All that a run or an operator's command needs, from the environment and the configuration layer. It makes no call. */
export function pipelineContext() {
  const s3 = createS3Client();
  const checkpoints = new DynamoCheckpoints(createDynamoClient(), variable("TIDEGATE_TABLE"));
  const deployed: Record<string, StreamSettings & { prefix: string }> = JSON.parse(readConfiguration(STREAMS_FILE));
  const streams = Object.entries(deployed).map(([stream, settings]) => {
    const inbox = new S3Inbox(s3, variable("TIDEGATE_BUCKET"), settings.prefix);
    return { stream, settings, inbox, checkpoints, connect, takeOverCommand: takeOverCommand(stream) };
  });
  return {
    pipeline: variable("TIDEGATE_PIPELINE"),
    deployment: variable("TIDEGATE_DEPLOYMENT"),
    streams: new Map(streams.map((context) => [context.stream, context])),
  };
}
