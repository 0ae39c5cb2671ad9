import { setImmediate } from "node:timers/promises";

/** Simulated time. Only one timer fires at once, and all that it sets off runs before the next, so a seed replays. */
export class Scheduler {
  private nowMs = Date.UTC(2026, 0, 1);
  private readonly timers: { atMs: number; fire: () => void }[] = [];

  now = () => this.nowMs;

  sleep = (ms: number) =>
    new Promise<void>((fire) => {
      const atMs = this.nowMs + ms;
      const later = this.timers.findIndex((timer) => timer.atMs > atMs);
      this.timers.splice(later < 0 ? this.timers.length : later, 0, { atMs, fire });
    });

  async runUntil(done: () => boolean) {
    // A tick comes only when no promise is left to settle, and costs less than a turn of the event loop.
    for (await setImmediate(); !done(); await new Promise(process.nextTick)) {
      const timer = this.timers.shift();
      if (timer === undefined) throw new Error("stuck: everything waits and nothing is due");
      this.nowMs = timer.atMs;
      timer.fire();
    }
  }
}
