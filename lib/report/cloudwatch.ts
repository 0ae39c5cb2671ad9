import type { Logger } from "@aws-lambda-powertools/logger";
import { Metrics } from "@aws-lambda-powertools/metrics";
import type { Clock } from "../model/clock.ts";
import { headline, type LoggedEvent, levelOf } from "./logged.ts";
import { METRICS, type Measures, type MetricName, measure, NAMESPACE, SERVICE } from "./metrics.ts";
import { Summarizer } from "./summarize.ts";

/** A long run publishes as it goes, so that a crash loses little and the dashboard moves. */
export const PUBLISH_EVERY_MS = 30_000;

export function writeEvent(logger: Logger, event: LoggedEvent, stream?: string, partition?: string): void {
  // The logger keeps `message` for itself, and warns if a field has that name.
  const { message: _, ...fields } = { message: "", ...event };
  logger[levelOf(event)](headline(event), { stream, partition, ...fields });
}

interface ReporterOptions {
  readonly logger: Logger;
  readonly clock: Pick<Clock, "now">;
  readonly pipeline: string;
  readonly stream: string;
  readonly partition?: string | undefined;
}

/** Turns the events of one wake-up of one partition into JSON log lines and embedded metrics. */
export class CloudWatchReporter {
  readonly #lines: Summarizer;
  readonly #measures = new Map<MetricName, number>([["Runs", 1]]);
  #publishedMs: number;
  /** What is measured again each time that metrics are published. */
  sample = (): Measures => ({});

  constructor(private readonly options: ReporterOptions) {
    this.#lines = new Summarizer((event) => writeEvent(options.logger, event, options.stream, options.partition));
    this.#publishedMs = options.clock.now();
  }

  readonly report = (event: LoggedEvent): void => {
    const nowMs = this.options.clock.now();
    this.#lines.add(event, nowMs);
    this.#record(measure(event));
    if (nowMs - this.#publishedMs >= PUBLISH_EVERY_MS) this.flush();
  };

  flush(): void {
    this.#record(this.sample());
    this.#lines.flush();
    this.#publishedMs = this.options.clock.now();
    if (this.#measures.size === 0) return;
    const { pipeline, stream } = this.options;
    const metrics = new Metrics({ namespace: NAMESPACE, serviceName: SERVICE, defaultDimensions: { pipeline } });
    // Each set is added to the defaults: one series for the whole pipeline, and one for the stream.
    metrics.addDimensions({}).addDimensions({ stream });
    for (const [name, value] of this.#measures) metrics.addMetric(name, METRICS[name].unit, value);
    metrics.publishStoredMetrics();
    this.#measures.clear();
  }

  /** Zeros are left out but for the lag, since CloudWatch bills a metric for each hour in which it has a value. */
  #record(measures: Measures): void {
    for (const [name, value] of Object.entries(measures) as [MetricName, number][]) {
      if (!(value > 0) && name !== "Lag") continue;
      const earlier = this.#measures.get(name) ?? 0;
      this.#measures.set(name, METRICS[name].statistic === "Sum" ? earlier + value : Math.max(earlier, value));
    }
  }
}
