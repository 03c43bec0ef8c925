// Follows a served run by long polling (/api/update), and knows what state the connection is in.
import type { Update } from "./api";
import type { Run } from "./run";
import { Bundle, Refusal, Unreachable, type Server } from "./source";

/** "silent": a request has had no answer for too long. "refused": the token is not this server's. */
export type Connection = "file" | "open" | "silent" | "lost" | "refused" | "closed";

/** A server answers within a second, also if it has no news. */
const SILENCE_MS = 5000;
const RETRY_MS = 1000;
/** The server thins old samples; a page that has gathered this many more fetches all again. */
const MAX_ADDED_SAMPLES = 400;
const MAX_REFETCHES = 3;

export class Link {
  connection: Connection = "open";
  /** Why some documents are missing, or all. */
  problems: string[] = [];
  folder = "";
  private readonly page = 1 + Math.floor(Math.random() * 2 ** 48);
  private origin = "";
  private version = 0;
  private refetches = 0;

  constructor(
    private readonly server: Server,
    private readonly run: Run,
    private readonly onChange: () => void,
  ) {}

  private enter(connection: Connection): void {
    if (connection === this.connection) return;
    this.connection = connection;
    this.onChange();
  }

  private take(update: Update, after: number): void {
    if (!update.documents) return;
    const bundle = new Bundle(Object.entries(update.documents).map(([k, v]) => [k, () => v]));
    const afresh = after === 0 || update.origin !== this.origin;
    this.run.absorb(bundle, afresh);
    this.origin = update.origin;
    this.problems = update.errors ?? [];
    this.folder = update.folder ?? "";
    // The daemon was just writing the next census. With that, small keys can be found again.
    const again = this.run.lacksLatestCensus && !update.last && this.refetches < MAX_REFETCHES;
    this.refetches = again ? this.refetches + 1 : 0;
    this.version = again ? 0 : update.version;
    if (!again) this.onChange();
  }

  private async poll(): Promise<void> {
    const { run, page, origin, version } = this;
    const after = run.added > MAX_ADDED_SAMPLES ? 0 : (run.samples.at(-1)?.sample ?? 0);
    const timer = setTimeout(() => this.connection === "open" && this.enter("silent"), SILENCE_MS);
    const heard = () => clearTimeout(timer);
    const query = { page, origin, version, after };
    const update = await this.server.get<Update>("update", query, heard).finally(heard);
    if (!update) throw new Unreachable();
    this.take(update, after);
    this.enter(update.last ? "closed" : "open");
  }

  private fail(error: unknown): void {
    if (error instanceof Unreachable) {
      if (this.connection !== "closed") this.enter("lost");
    } else if (error instanceof Refusal && error.status === 401) {
      this.enter("refused");
    } else {
      this.origin = "";
      this.problems = [error instanceof Refusal ? error.message : String(error)];
      this.connection = "silent";
      this.onChange();
    }
  }

  /** It goes on after the server has gone, since another may take its place. */
  async follow(): Promise<never> {
    for (;;) {
      await this.poll().catch((error: unknown) => this.fail(error));
      if (this.connection !== "open") await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }
}
