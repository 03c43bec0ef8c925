// The selected sample's keys, to sort, search and download.
import { BY_MAGNITUDE, sorted } from "./columns";
import { compare, toCsv, type Compared, type Comparison } from "./comparison";
import { button, fill, make, set, watcher } from "./dom";
import { count, elapsed, plural, signed, size } from "./format";
import { Grid } from "./grid";
import { OTHER } from "./history";
import type { Actions, Panel, Scene } from "./scene";
import { matcher } from "./state";

export class Table implements Panel {
  readonly element: HTMLElement;
  readonly search = set(make("input"), {
    type: "search",
    placeholder: "Search keys",
    "aria-label": "Search keys",
    title: "Every word must occur; -word leaves keys out. Press / to get here.",
    spellcheck: "false",
  });
  private readonly caption = make("p", "caption");
  private readonly nothing = make("p", "nothing");
  private readonly grid: Grid;
  private readonly censusChanged = watcher();
  private readonly orderChanged = watcher();
  private readonly filterChanged = watcher();
  private readonly choiceChanged = watcher();
  private all: Compared[] = [];
  private ordered: Compared[] = [];
  private shown: Comparison = { rows: [], hours: 0 };
  private fileName = "";

  constructor(actions: Actions) {
    this.grid = new Grid(actions);
    this.search.addEventListener("input", () => actions.change({ search: this.search.value }));
    const download = button("action", () => this.download(), "Download CSV");
    const bar = make("div", "bar", this.search, this.caption, download);
    this.element = make("section", "card table", bar, this.grid.element, this.nothing);
    set(this.element, { "aria-label": "Census" });
  }

  private download(): void {
    const href = URL.createObjectURL(new Blob([toCsv(this.shown)], { type: "text/csv" }));
    set(make("a"), { href, download: this.fileName }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }

  private renderCaption({ at, since, state, history }: Scene): void {
    const now = at && history.best(at.sample);
    const then = since && history.best(since.sample);
    if (!now || !then) return fill(this.caption);
    const keys = (rows: Compared[]) => rows.filter(({ row }) => row.key !== OTHER).length;
    const listed = `${now.complete ? "" : "the largest "}${plural(keys(this.all), "key")}`;
    const matched = size(this.shown.rows.reduce((sum, { row }) => sum + row.total, 0));
    const which = state.search
      ? `${count(keys(this.shown.rows))} of ${listed}, ${matched}`
      : listed;
    const sentence = make("span", "", which.charAt(0).toUpperCase() + which.slice(1));
    if (state.since === null) return fill(this.caption, sentence);
    const bytes = signed(size, now.total - then.total);
    const objects = signed(count, now.count - then.count);
    const between = `From ${elapsed(since.seconds)} to ${elapsed(at.seconds)}`;
    fill(this.caption, make("b", "", `${between}: ${bytes}, ${objects} objects`), sentence);
  }

  render(scene: Scene): void {
    const { at, since, state, history } = scene;
    const now = at && history.best(at.sample);
    const then = since && history.best(since.sample);
    const comparing = state.since !== null;
    const hours = at && since ? (at.seconds - since.seconds) / 3600 : 0;
    const context = {
      measure: state.measure,
      hours,
      retains: scene.run.about.run.options?.retained === true,
    };
    const sort = state.sort || (comparing ? BY_MAGNITUDE : `-${state.measure}`);
    if (this.censusChanged(now, then, comparing)) {
      this.all = now && then ? compare(now, then, comparing) : [];
    }
    if (this.orderChanged(this.all, sort, state.measure)) {
      this.ordered = sorted(this.all, sort, context);
    }
    if (this.filterChanged(this.ordered, state.search)) {
      const matches = matcher(state.search);
      this.shown = { rows: this.ordered.filter(({ row }) => matches(row.key)), hours };
    }
    if (this.choiceChanged(sort, state.search, state.by, state.process)) this.grid.rewind();
    if (this.search.value !== state.search) this.search.value = state.search;

    const whose = state.process === null ? "" : `pid${state.process}-`;
    this.fileName = `census-${whose}${state.by.replaceAll(",", "-")}-${at?.sample ?? 0}.csv`;
    this.nothing.hidden = this.shown.rows.length > 0;
    const noMatch = now?.complete
      ? "No key matches."
      : "None of this sample's largest keys matches. The first, the latest and labelled samples have all keys.";
    this.nothing.textContent =
      this.all.length > 0 ? noMatch : at ? "This sample has no objects." : "No census yet.";
    this.renderCaption(scene);
    this.grid.render({ scene, rows: this.shown.rows, sort, context });
  }
}
