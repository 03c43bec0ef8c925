// What the page knows of the run.
import type {
  CensusDocument,
  HistoryDocument,
  Holders,
  MemoryDocument,
  PhaseRow,
  RunDocument,
  Sample,
  SpansDocument,
} from "./api";
import { Census, History } from "./history";
import { readMemory, type Memory } from "./memory";
import type { Bundle, Source } from "./source";

const FILTERS = ["from", "match", "exclude", "unreachable"];

export class Run {
  about: RunDocument = {
    live: false,
    run: {},
    views: ["type"],
    sample_count: 0,
    skipped_count: 0,
    mark_count: 0,
    marks: [],
    kept: [],
  };
  samples: Sample[] = [];
  /** By sample, for those that have a census. Empty for a folder of release 0.1. */
  memory = new Map<number, Memory>();
  histories = new Map<string, History>();
  holders: Holders | null = null;
  spans: SpansDocument | null = null;
  phases: PhaseRow[] = [];
  /** Counts the changes, so that what was derived from the run can tell that it is old. */
  revision = 0;
  /** The samples that have come one by one, and so were never thinned. */
  added = 0;
  lacksLatestCensus = false;

  private readonly asked = new WeakMap<History, Set<number>>();

  /** Unless it starts `afresh`, the bundle has only the samples after those that are here. */
  absorb(bundle: Bundle, afresh: boolean): void {
    const { samples } = (bundle.read("samples") as { samples: Sample[] } | null) ?? { samples: [] };
    if (afresh) {
      this.samples = [];
      this.memory.clear();
      this.histories.clear();
    }
    this.samples = this.samples.concat(samples);
    this.added = afresh ? 0 : this.added + samples.length;
    this.about = (bundle.read("run") as RunDocument | null) ?? this.about;
    this.holders = bundle.read("holders") as Holders | null;
    this.spans = bundle.read("spans") as SpansDocument | null;
    this.phases = (bundle.read("phases") as { rows: PhaseRow[] } | null)?.rows ?? [];
    readMemory(bundle.read("memory") as MemoryDocument | null, this.memory);
    this.lacksLatestCensus = false;
    for (const by of this.about.views) this.absorbView(bundle, by);
    this.revision++;
  }

  private absorbView(bundle: Bundle, by: string): void {
    const history = this.history(by);
    const rows = bundle.read("history", { by }) as HistoryDocument | null;
    if (rows) history.add(rows);
    if (history.best(history.last)?.complete !== false) return;
    const census = bundle.read("census", { by }) as CensusDocument | null;
    if (census?.sample === history.last) history.wholes.set(history.last, Census.from(census));
    else this.lacksLatestCensus ||= census !== null && !this.about.run.ended;
  }

  /** The options that leave objects out of the censuses, as they were given. */
  get filters(): string[] {
    const { options = {} } = this.about.run;
    return FILTERS.filter((name) => options[name]).map((name) =>
      options[name] === true ? `--${name}` : `--${name} ${JSON.stringify(options[name])}`,
    );
  }

  history(by: string): History {
    const history = this.histories.get(by) ?? new History();
    this.histories.set(by, history);
    return history;
  }

  /** The samples that have a census in this view. */
  moments(by: string): Sample[] {
    const { censuses } = this.history(by);
    return this.samples.filter((sample) => censuses.has(sample.sample));
  }

  /** Forgets the whole censuses of all but these samples and the latest. */
  keepWholes(samples: number[]): void {
    for (const history of this.histories.values()) {
      for (const sample of history.wholes.keys()) {
        if (samples.includes(sample) || sample === history.last) continue;
        history.wholes.delete(sample);
        this.asked.get(history)?.delete(sample);
      }
    }
  }

  private async loadWhole(source: Source, by: string, sample: number): Promise<void> {
    const history = this.history(by);
    const asked = this.asked.get(history) ?? new Set();
    if (asked.has(sample) || history.wholes.has(sample) || history.best(sample)?.complete) return;
    const document = await source.get<CensusDocument>("census", { by, sample });
    this.asked.set(history, (this.asked.get(history) ?? asked).add(sample));
    if (document?.sample !== sample) return;
    history.wholes.set(sample, Census.from(document));
    this.revision++;
  }

  /** Gets all keys of those of the samples that the run has kept, in every view. */
  async loadWholes(source: Source, samples: number[]): Promise<void> {
    const { kept, views } = this.about;
    const wanted = kept.filter((sample) => samples.includes(sample));
    await Promise.all(views.flatMap((by) => wanted.map((at) => this.loadWhole(source, by, at))));
  }
}
