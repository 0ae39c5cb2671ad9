import { isAhead } from "../../lib/model/token.ts";
import type { Checkpoint, CheckpointStore } from "../../lib/state/checkpoint.ts";
import type { Wire } from "./database.ts";

/** The stream's DynamoDB items, in memory. */
export class Checkpoints {
  /** By partition. */
  readonly items = new Map<string | undefined, Checkpoint>();
  private readonly saves = new Map<string | undefined, number>();
  paused: boolean | undefined;
  parallel: number | undefined;
  runRequests = 0;

  store = (wire: Wire): CheckpointStore => ({
    read: (_stream, partition) =>
      wire("checkpoint", () => {
        const { paused, parallel, runRequests } = this;
        return {
          checkpoint: this.items.get(partition),
          paused,
          parallel,
          runRequests,
          saves: this.saves.get(partition),
        };
      }),
    save: (_stream, checkpoint, _paused, expected) =>
      wire("checkpoint", () => {
        const { partition } = checkpoint.token;
        const [stored, saves = 0] = [this.items.get(partition), this.saves.get(partition)];
        if ((stored && isAhead(stored.token, checkpoint.token)) || saves !== (expected ?? saves)) return false;
        this.items.set(partition, JSON.parse(JSON.stringify(checkpoint)));
        this.saves.set(partition, saves + 1);
        return true;
      }),
    setParallel: (_stream, parallel) =>
      wire("checkpoint", () => {
        this.parallel = parallel;
        this.runRequests++;
      }),
    setPaused: (_stream, paused) =>
      wire("checkpoint", () => {
        this.paused = paused;
      }),
    requestRun: () => wire("checkpoint", () => void this.runRequests++),
  });
}
