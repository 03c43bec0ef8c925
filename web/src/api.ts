// The documents of docs/api.md, and the two places that they come from: this file, or a server.

export interface Suspect {
  key: string;
  bytes_per_hour: number;
  objects_per_hour?: number;
  since_seconds?: number;
  growth?: number;
  total?: number;
  holder?: string | null;
}

export interface Description {
  release?: string;
  started?: string;
  target?: { pid?: number; name?: string; host?: string; command?: string[] };
  options?: Record<string, unknown>;
  notes?: { kind: string; text: string }[];
  ended?: { cause?: string; text?: string } | null;
  suspects?: Suspect[];
}

export interface Mark {
  seconds: number;
  label: string;
}

export interface RunDocument {
  live: boolean;
  lacks_rows?: boolean;
  run: Description;
  views: string[];
  sample_count: number;
  mark_count: number;
  marks: Mark[];
  kept: number[];
}

/** A skipped sample has no figure but `rss`. */
export interface Sample {
  sample: number;
  seconds: number;
  rss: number;
  time?: string;
  label?: string;
  status?: string;
  reason?: string;
  method?: string;
  pause_ms?: number;
  census_ms?: number;
  objects?: number;
  allocated?: number;
  unreachable?: number;
  not_resident?: number;
  allocator_free?: number;
  free_returnable?: number;
  free_pinned?: number;
  allocator_overhead?: number;
  unexplained?: number;
  other?: number;
}

export type Cells<Key> = [Key, number, number, number, number, number];

export interface HistoryDocument {
  keys: string[];
  samples: { sample: number; rows: Cells<number>[] }[];
}

export interface CensusDocument {
  sample: number | null;
  rows: Cells<string>[];
}

export interface HolderPath {
  root?: string;
  steps: { text: string; repeated?: boolean; conservative?: boolean }[];
  total: number;
  count: number;
}

export interface HeldKey {
  key: string;
  total: number;
  count: number;
  retained?: number;
  evidence?: { evidence: string; total: number; count: number }[];
  paths?: HolderPath[];
}

export interface RetainedNode {
  name: string;
  key?: string;
  retained: number;
  count?: number;
  children?: RetainedNode[];
}

export interface Holders {
  sample: number;
  seconds: number;
  /** Why that sample is partial. */
  partial?: string | null;
  keys?: HeldKey[];
  tree?: RetainedNode | null;
}

export type Query = Record<string, string | number>;

export interface Source {
  readonly served: boolean;
  /** Null if the run has no such document. */
  get<Document>(route: string, query?: Query): Promise<Document | null>;
}

function canonical(route: string): string {
  const [name, query] = route.split("?");
  return `${name ?? ""}?${new URLSearchParams(query).toString()}`;
}

function address(route: string, query: Query = {}): string {
  const pairs = Object.entries(query).map(([name, value]) => [name, String(value)]);
  return `${route}?${new URLSearchParams(pairs).toString()}`;
}

class Embedded implements Source {
  readonly served = false;
  private readonly scripts = new Map<string, HTMLElement>();

  constructor(scripts: Iterable<HTMLElement>) {
    for (const script of scripts) this.scripts.set(canonical(script.dataset.route ?? ""), script);
  }

  get<Document>(route: string, query?: Query): Promise<Document | null> {
    const text = this.scripts.get(address(route, query))?.textContent ?? "null";
    return Promise.resolve(text).then((json) => JSON.parse(json) as Document | null);
  }
}

/** The server answered, and said no. */
export class Refusal extends Error {}

export class Server implements Source {
  readonly served = true;
  private readonly token = new URLSearchParams(location.search).get("token") ?? "";

  // Relative, so that the page works below a proxy's prefix too.
  private url(route: string, query?: Query): string {
    return address(`api/${route}`, { ...query, token: this.token });
  }

  private async send(url: string, options?: RequestInit): Promise<unknown> {
    const response = await fetch(url, options);
    const body = (await response.json()) as { error?: string } | null;
    if (!response.ok) throw new Refusal(body?.error ?? response.statusText);
    return body;
  }

  async get<Document>(route: string, query?: Query): Promise<Document | null> {
    return (await this.send(this.url(route, query))) as Document | null;
  }

  async post(route: string, body = ""): Promise<void> {
    await this.send(this.url(route), { method: "POST", body });
  }

  events(): EventSource {
    return new EventSource(this.url("events"));
  }
}

export function findSource(): Source {
  const scripts = document.querySelectorAll<HTMLElement>("script[data-route]");
  return scripts.length > 0 ? new Embedded(scripts) : new Server();
}
