// Holds the state, loads what it needs, and has every panel show it.
import { Details } from "./details";
import { make, watcher } from "./dom";
import { Header } from "./header";
import { chooseKeys } from "./heap_tab";
import { Link } from "./link";
import { narrow } from "./narrowing";
import { Palette } from "./palette";
import { Run } from "./run";
import { chooseMoments, type Actions, type Panel, type Scene } from "./scene";
import { Refusal, Server, Unreachable, type Bundle } from "./source";
import { Stage } from "./stage";
import { formatState, parseState, type State } from "./state";
import { Table } from "./table";
import { leadsWithMemory, Verdict } from "./verdict";

const DARK = matchMedia("(prefers-color-scheme: dark)");

export class App implements Actions {
  private readonly run = new Run();
  private readonly link: Link | null = null;
  private readonly palettes = new Map<string, Palette>();
  private readonly details = new Details(this);
  private readonly table = new Table(this);
  private readonly panels: Panel[];
  private state = parseState(location.hash);
  private readonly narrowingChanged = watcher();
  private narrowed: Run | null = null;
  /** Chosen once for a run and a process, so that the page does not turn under the user's eyes. */
  private readonly homeTabs = new Map<number | null, string>();
  private started: string | undefined;
  private problem: string | null = null;
  private working = false;
  private pending = false;
  private pressed = false;
  private keyHeld = false;
  private reveal = false;

  constructor(private readonly source: Bundle | Server) {
    if (source instanceof Server) this.link = new Link(source, this.run, () => this.hear());
    else this.run.absorb(source, true);
    const [header, verdict, stage] = [new Header(this), new Verdict(this), new Stage(this)];
    // The stage goes first, since it gives the keys their colours.
    this.panels = [stage, header, verdict, this.details, this.table];
    const cards = [stage, this.details, this.table].map(({ element }) => element);
    document.body.prepend(
      header.element,
      verdict.element,
      header.advice,
      make("main", "", ...cards),
    );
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
    if (this.link) void this.link.follow();
    else void this.synchronise();
  }

  private unpress(): void {
    this.pressed = false;
    if (this.pending) setTimeout(() => void this.synchronise());
  }

  /** What was selected in one run means nothing in another that has taken its address. */
  private hear(): void {
    const { started } = this.run.about.run;
    if (this.started !== undefined && started !== this.started) {
      this.palettes.clear();
      this.homeTabs.clear();
      this.change({ ...parseState(""), theme: this.state.theme });
    }
    this.started = started;
    // The state of the connection must not wait for a request that may hang on that very state.
    if (this.working && this.link?.connection !== "open") this.render();
    void this.synchronise();
  }

  private type(event: KeyboardEvent): void {
    if (event.target instanceof HTMLInputElement || event.ctrlKey || event.metaKey) return;
    if (event.key === "Escape") this.change({ key: null, row: null, since: null });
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
    this.problem = null;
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
      if (error instanceof Unreachable) return;
      this.problem = error instanceof Refusal ? error.message : String(error);
    }
  }

  private paletteOf(name: string): Palette {
    const palette = this.palettes.get(name) ?? new Palette();
    this.palettes.set(name, palette);
    return palette;
  }

  private shownRun(): Run {
    const { process } = this.state;
    if (this.narrowingChanged(process, this.run.revision)) {
      this.narrowed = process === null ? null : narrow(this.run, process);
    }
    return this.narrowed ?? this.run;
  }

  private homeTab(run: Run, process: number | null): string {
    const tab = this.homeTabs.get(process) ?? (leadsWithMemory(run.about.run) ? "memory" : "heap");
    this.homeTabs.set(process, tab);
    return tab;
  }

  scene(): Scene {
    const { run: service, link } = this;
    const run = this.shownRun();
    const { views } = run.about;
    const by = views.includes(this.state.by) ? this.state.by : (views[0] ?? "type");
    const process = run === service ? null : this.state.process;
    const state = { ...this.state, by, process, tab: this.state.tab || this.homeTab(run, process) };
    const history = run.history(by);
    const palette = this.paletteOf(`by ${by}`);
    // The whole run's largest keys choose first, so that the colours do not depend on the address.
    if (palette.empty) {
      palette.assign(chooseKeys(run, history.rank(history.censuses.keys(), "total")));
    }
    return {
      run,
      service,
      state,
      connection: link?.connection ?? "file",
      problems: [...(link?.problems ?? []), ...(this.problem === null ? [] : [this.problem])],
      folder: link?.folder ?? "",
      history,
      palette,
      paletteOf: (names) => this.paletteOf(names),
      ...chooseMoments(run, state, service),
    };
  }

  /** The first sample is among these, since changes go back to it when a comparison ends. */
  private async load(): Promise<void> {
    const { at, since, home, moments, connection } = this.scene();
    if (connection !== "open" && connection !== "file") return;
    const samples = [at, since, home, moments[0]].flatMap((moment) => moment?.sample ?? []);
    this.run.keepWholes(samples);
    await this.attempt(() => this.run.loadWholes(this.source, samples));
  }

  /** One at a time; what is asked for meanwhile makes one more round. */
  private async synchronise(): Promise<void> {
    this.pending = true;
    if (this.working) return;
    this.working = true;
    while (this.pending && !this.pressed) {
      this.pending = false;
      await this.load();
      this.render();
    }
    this.working = false;
  }

  private render(): void {
    if (this.pressed) this.pending = true;
    if (this.pressed || (this.run.revision === 0 && this.link?.connection === "open")) return;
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
