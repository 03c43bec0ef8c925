// Holds the state, loads what it needs, and has every panel show it.
import { Refusal, Server, type Source } from "./api";
import { Details } from "./details";
import { make } from "./dom";
import { Header } from "./header";
import { chooseKeys } from "./heap_tab";
import { Palette } from "./palette";
import { Run } from "./run";
import { chooseMoments, type Actions, type Connection, type Panel, type Scene } from "./scene";
import { Stage } from "./stage";
import { formatState, parseState, type State } from "./state";
import { Suspects } from "./suspects";
import { Table } from "./table";

const DARK = matchMedia("(prefers-color-scheme: dark)");

export class App implements Actions {
  private readonly run: Run;
  private readonly palettes = new Map<string, Palette>();
  private readonly details = new Details(this);
  private readonly table = new Table(this);
  private readonly panels: Panel[];
  private state = parseState(location.hash);
  private connection: Connection;
  private problem: string | null = null;
  private stale = true;
  private working = false;
  private pending = false;
  private pressed = false;
  private keyHeld = false;
  private reveal = false;

  constructor(private readonly source: Source) {
    this.run = new Run(source);
    this.connection = source.served ? "open" : "file";
    const [header, suspects, stage] = [new Header(this), new Suspects(this), new Stage(this)];
    // The stage goes first, since it gives the keys their colours.
    this.panels = [stage, header, suspects, this.details, this.table];
    const cards = [suspects, stage, this.details, this.table].map(({ element }) => element);
    document.body.prepend(header.element, make("main", "", ...cards));
  }

  start(): void {
    addEventListener("hashchange", () => this.change(parseState(location.hash)));
    addEventListener("keydown", (event) => this.type(event));
    addEventListener("keydown", (event) => (this.keyHeld = event.repeat), true);
    addEventListener("keyup", () => {
      this.keyHeld = false;
      this.writeAddress();
    });
    DARK.addEventListener("change", () => this.render());
    addEventListener("resize", () => this.render());
    // A click is lost if its element is replaced between press and release, so news must wait.
    addEventListener("pointerdown", () => (this.pressed = true));
    for (const name of ["pointerup", "pointercancel", "contextmenu", "blur"]) {
      addEventListener(name, () => this.unpress());
    }
    // Once the click is delivered there is no need to wait for unpress()'s timer, a frame later.
    addEventListener("click", () => {
      if (this.pending) void this.synchronise();
    });
    if (this.source instanceof Server) this.listen(this.source.events());
    void this.synchronise();
  }

  private unpress(): void {
    this.pressed = false;
    if (this.pending) setTimeout(() => void this.synchronise());
  }

  private listen(events: EventSource): void {
    const hear = (connection: Connection) => {
      this.connection = connection;
      this.stale = connection !== "lost";
      void this.synchronise();
    };
    events.addEventListener("update", () => hear("open"));
    events.addEventListener("error", () => hear("lost"));
    events.addEventListener("end", () => {
      events.close();
      hear("closed");
    });
  }

  private type(event: KeyboardEvent): void {
    if (event.target instanceof HTMLInputElement || event.ctrlKey || event.metaKey) return;
    if (event.key === "Escape") this.change({ key: null, since: null });
    if (event.key === "/") {
      event.preventDefault();
      this.table.search.focus();
    }
  }

  change(patch: Partial<State>): void {
    this.reveal ||= Boolean(patch.key) && patch.key !== this.state.key && !("at" in patch);
    this.state = { ...this.state, ...patch };
    void this.synchronise();
    if (!this.keyHeld) this.writeAddress();
  }

  /** Browsers stop a page that does this too often, as it would while a key repeats. */
  private writeAddress(): void {
    const hash = formatState(this.state);
    if (hash === location.hash.slice(1)) return;
    history.replaceState(null, "", hash ? `#${hash}` : location.pathname + location.search);
  }

  highlight(key: string | null): void {
    for (const panel of this.panels) panel.highlight?.(key);
  }

  async request(key?: string): Promise<void> {
    const { source } = this;
    if (!(source instanceof Server)) return;
    this.render();
    await this.attempt(() => source.post(key === undefined ? "census" : "holders", key));
    this.render();
  }

  private async attempt(work: () => Promise<void>): Promise<void> {
    try {
      await work();
      this.problem = null;
    } catch (error) {
      // That a server cannot be reached, the connection's state says already.
      const unreachable = this.source.served && error instanceof TypeError;
      if (!unreachable) this.problem = error instanceof Refusal ? error.message : String(error);
    }
  }

  private scene(): Scene {
    const { run, connection, problem } = this;
    const { views } = run.about;
    const by = views.includes(this.state.by) ? this.state.by : (views[0] ?? "type");
    const state = { ...this.state, by };
    const history = run.history(by);
    const palette = this.palettes.get(by) ?? new Palette();
    this.palettes.set(by, palette);
    // The whole run's largest keys choose first, so that the colours do not depend on the address.
    if (palette.empty) {
      palette.assign(chooseKeys(run, history.rank(history.censuses.keys(), "total")));
    }
    return { run, state, connection, problem, history, palette, ...chooseMoments(run, state) };
  }

  private async loadView(by: string): Promise<void> {
    await this.run.loadHistory(by);
    const { at, since } = chooseMoments(this.run, { ...this.state, by });
    await this.run.loadWholes(
      by,
      [at, since].flatMap((moment) => moment?.sample ?? []),
    );
  }

  private async load(): Promise<void> {
    if (this.stale) {
      this.stale = false;
      await this.run.refresh();
    }
    await Promise.all(this.run.about.views.map((by) => this.loadView(by)));
    const scene = this.scene();
    for (const panel of this.panels) await panel.load?.(scene);
  }

  /** One at a time; what is asked for meanwhile makes one more round. */
  private async synchronise(): Promise<void> {
    this.pending = true;
    if (this.working) return;
    this.working = true;
    while (this.pending && !this.pressed) {
      this.pending = false;
      if (this.connection !== "lost") await this.attempt(() => this.load());
      this.render();
    }
    this.working = false;
  }

  private render(): void {
    if (this.pressed) this.pending = true;
    if (this.pressed || (this.run.revision === 0 && this.connection === "open" && !this.problem)) {
      return;
    }
    const { theme } = this.state;
    const system = DARK.matches ? "dark" : "light";
    document.documentElement.dataset.theme = theme === "auto" ? system : theme;
    const scene = this.scene();
    this.details.prepare(scene);
    for (const panel of this.panels) panel.render(scene);
    if (this.reveal) this.details.reveal();
    this.reveal = false;
    document.body.dataset.sample = String(this.run.samples.at(-1)?.sample ?? 0);
  }
}
