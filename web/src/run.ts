// What the page knows of the run. It fetches what it lacks, and live only what is new.
import type { CensusDocument, HistoryDocument, Holders, RunDocument, Sample, Source } from "./api";
import { Census, History } from "./history";

/** The server thins old samples; a page that has gathered this many more starts afresh. */
const MAX_ADDED_SAMPLES = 400;

export class Run {
  about: RunDocument = {
    live: false,
    run: {},
    views: ["type"],
    sample_count: 0,
    mark_count: 0,
    marks: [],
    kept: [],
  };
  samples: Sample[] = [];
  holders: Holders | null = null;
  /** Counts the refreshes, so that what was derived from the run can tell that it is old. */
  revision = 0;

  private histories = new Map<string, History>();
  private readonly documents = new Map<string, { revision: number; value: unknown }>();
  private readonly loaded = new Map<string, number>();
  private added = 0;

  constructor(readonly source: Source) {}

  async refresh(): Promise<void> {
    const afresh = this.added > MAX_ADDED_SAMPLES;
    const after = afresh ? 0 : (this.samples.at(-1)?.sample ?? 0);
    const [about, news, holders] = await Promise.all([
      this.source.get<RunDocument>("run"),
      this.source.get<{ samples: Sample[] }>("samples", after ? { after } : {}),
      this.source.get<Holders>("holders"),
    ]);
    const samples = news?.samples ?? [];
    this.about = about ?? this.about;
    this.holders = holders;
    this.samples = after ? this.samples.concat(samples) : samples;
    this.added = after ? this.added + samples.length : 0;
    if (afresh) this.histories = new Map();
    this.revision++;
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

  private async oncePerRefresh(name: string, load: () => Promise<void>): Promise<void> {
    if (this.loaded.get(name) === this.revision) return;
    const revision = this.revision;
    await load();
    this.loaded.set(name, revision);
  }

  async loadHistory(by: string): Promise<void> {
    const history = this.history(by);
    await this.oncePerRefresh(`history ${by}`, async () => {
      const query = history.last ? { after: history.last } : undefined;
      const document = await this.source.get<HistoryDocument>("history", { by, ...query });
      if (document) history.add(document);
    });
  }

  /** Gets all keys of these samples where the run has them, and forgets those of others. */
  async loadWholes(by: string, samples: number[]): Promise<void> {
    const history = this.history(by);
    for (const sample of samples) {
      const kept = this.about.kept.includes(sample);
      const lacking = history.best(sample)?.complete === false && !history.wholes.has(sample);
      if (!lacking || !(kept || sample === history.last)) continue;
      await this.oncePerRefresh(`census ${by} ${sample}`, async () => {
        const query = sample === history.last ? undefined : { sample };
        const document = await this.source.get<CensusDocument>("census", { by, ...query });
        if (document?.sample === sample) history.wholes.set(sample, Census.from(document));
      });
    }
    for (const sample of history.wholes.keys()) {
      if (samples.includes(sample) || sample === history.last) continue;
      history.wholes.delete(sample);
      this.loaded.delete(`census ${by} ${sample}`);
    }
  }

  /** Any further document, fetched at most once per refresh. */
  async document<Document>(route: string): Promise<Document | null> {
    let entry = this.documents.get(route);
    if (entry?.revision !== this.revision) {
      entry = { revision: this.revision, value: await this.source.get(route) };
      this.documents.set(route, entry);
    }
    return entry.value as Document | null;
  }
}
