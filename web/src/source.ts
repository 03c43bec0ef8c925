// The two places that a run's documents come from: this file, or a server.

export type Query = Record<string, string | number>;

function address(route: string, query: Query = {}): string {
  const pairs = Object.entries(query).map(([name, value]) => [name, String(value)]);
  return `${route}?${new URLSearchParams(pairs).toString()}`;
}

function canonical(route: string): string {
  const [name, query] = route.split("?");
  return `${name ?? ""}?${new URLSearchParams(query).toString()}`;
}

export interface Source {
  /** Null if the run has no such document. */
  get<Document>(route: string, query?: Query): Promise<Document | null>;
}

/** Documents that are all of one sample. Each is parsed only if it is asked for. */
export class Bundle implements Source {
  private readonly readers: Map<string, () => unknown>;

  constructor(documents: [route: string, read: () => unknown][]) {
    this.readers = new Map(documents.map(([route, read]) => [canonical(route), read]));
  }

  read(route: string, query?: Query): unknown {
    return this.readers.get(address(route, query))?.() ?? null;
  }

  get<Document>(route: string, query?: Query): Promise<Document | null> {
    return Promise.resolve().then(() => this.read(route, query) as Document | null);
  }
}

/** The server answered, and said no. */
export class Refusal extends Error {
  constructor(
    message: string,
    readonly status: number,
  ) {
    super(message);
  }
}

/** No answer came, or only a proxy's. */
export class Unreachable extends Error {}

/** After this a request is given up, as its connection may have died without a word. */
const PATIENCE_MS = 60_000;

export class Server implements Source {
  private readonly token = new URLSearchParams(location.search).get("token") ?? "";

  private async send(route: string, query?: Query, options?: RequestInit, onAnswer?: () => void) {
    // Relative, so that the page works below a proxy's prefix too.
    const url = address(`api/${route}`, { ...query, token: this.token });
    const controller = new AbortController();
    const timer = setTimeout(() => controller.abort(), PATIENCE_MS);
    let response: Response, body: { error?: string } | null;
    try {
      response = await fetch(url, { ...options, signal: controller.signal }).finally(() =>
        clearTimeout(timer),
      );
      onAnswer?.();
      body = (await response.json()) as typeof body;
    } catch {
      throw new Unreachable();
    }
    if (!response.ok) throw new Refusal(body?.error ?? response.statusText, response.status);
    return body;
  }

  /** `onAnswer` is called as the answer begins, which on a slow link is long before its end. */
  async get<Document>(route: string, query?: Query, onAnswer?: () => void) {
    return (await this.send(route, query, {}, onAnswer)) as Document | null;
  }

  async post(route: string, body = ""): Promise<void> {
    await this.send(route, {}, { method: "POST", body });
  }
}

export function findSource(): Bundle | Server {
  const scripts = [...document.querySelectorAll<HTMLElement>("script[data-route]")];
  if (scripts.length === 0) return new Server();
  return new Bundle(
    scripts.map((script) => [
      script.dataset.route ?? "",
      () => JSON.parse(script.textContent ?? "null") as unknown,
    ]),
  );
}
