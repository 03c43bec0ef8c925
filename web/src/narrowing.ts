// One process of a service, as a run of its own, so that every panel can show it unchanged.
import type { Sample, Suspect } from "./api";
import { Census, emptyRow, OTHER } from "./history";
import { processName, type Process } from "./memory";
import { Run } from "./run";

const VIEW = "process,type";
/** A suspect that lists this many processes may be of others too. */
export const MAX_PIDS = 8;

function censusOf(process: Process, whole: Census, filtered: boolean): Census {
  const prefix = `${processName(process)} | `;
  const rows = whole.rows.flatMap((row) =>
    row.key.startsWith(prefix) ? { ...row, key: row.key.slice(prefix.length) } : [],
  );
  const listed = new Census(rows);
  // processes.csv counts all objects, so under a filter it does not tell what is left out.
  const total = filtered ? 0 : process.allocated - listed.total;
  const count = filtered ? 0 : process.objects - listed.count;
  if (whole.complete || (total === 0 && !filtered)) return listed;
  return new Census([...rows, { ...emptyRow(OTHER), total, count }], whole);
}

function sampleOf(process: Process, whole: Sample, census: Census | undefined): Sample {
  const { sample, seconds, time, label } = whole;
  const { status, reason, objects, allocated, rss, pss } = process;
  const attempt = { sample, seconds, time, label, status, reason, rss: rss || undefined };
  if (status === "skipped") return attempt;
  const stacks = process.rows.find(({ key }) => key === "thread stacks");
  const lost = census?.rows.reduce((sum, row) => sum + row.unreachableTotal, 0);
  const unreachable = census?.complete && census.total === allocated ? lost : undefined;
  return { ...attempt, objects, allocated, unreachable, pss, threads: stacks?.count };
}

/** Null if no sample has that process. */
export function narrow(service: Run, pid: number): Run | null {
  const run = new Run();
  const [history, all] = [run.history("type"), service.history(VIEW)];
  const filtered = service.filters.length > 0;
  let name: string | undefined;
  for (const sample of service.samples) {
    const number = sample.sample;
    const process = service.memory.get(number)?.processes.find((one) => one.pid === pid);
    if (!process) continue;
    name = process.name;
    if (process.status !== "skipped") {
      const [listed, whole] = [all.censuses.get(number), all.wholes.get(number)];
      if (listed) history.censuses.set(number, censusOf(process, listed, filtered));
      if (whole) history.wholes.set(number, censusOf(process, whole, filtered));
      history.last = number;
      run.memory.set(number, { rows: process.rows, processes: [] });
    }
    run.samples.push(sampleOf(process, sample, history.best(number)));
  }
  if (name === undefined) return null;

  const own = ({ pids = [] }: Suspect) => pids.includes(pid) || pids.length >= MAX_PIDS;
  const { run: description } = service.about;
  run.about = {
    ...service.about,
    views: ["type"],
    run: {
      ...description,
      target: { ...description.target, name, pid, service: false },
      suspects: description.suspects?.filter(own),
      memory_suspects: description.memory_suspects?.filter(own),
    },
  };
  run.holders = service.holders;
  run.revision = service.revision;
  return run;
}
