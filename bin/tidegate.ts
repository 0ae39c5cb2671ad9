#!/usr/bin/env node
import { tuneHeap } from "../lib/pipeline/heap.ts";

const { argv } = process;
const appliesInThread = argv[2] === "apply" && argv.includes("--to") && !argv.includes("--watch");
if (appliesInThread) (await import("../lib/cli/apply-thread.ts")).startEarly();
else tuneHeap();
await (await import("../lib/cli/main.ts")).main(argv);
