// The heap over time, a band for each of the largest keys.
import { Chart } from "./chart";
import { button, Choice, fill, keyName, make, set, swatch, watcher } from "./dom";
import { size, UNITS, viewName } from "./format";
import { OTHER, type Measure } from "./history";
import { isSelected, keyIn } from "./keys";
import { COLOURS, themeColour } from "./palette";
import { visibleRange, type Band, type Figure } from "./plot";
import { residentBand, THINNEST_BAND } from "./ranking";
import type { Run } from "./run";
import { measureOf, type Actions, type Panel, type Scene } from "./scene";
import { matcher, toggled, type Mode, type State } from "./state";

/** In `hidden`, where no key can be mistaken for it: keys are never empty. */
const RSS = "";
const MAX_SUSPECT_BANDS = 3;

/** The largest keys in sight, and with them the suspects and the open key, however small. */
export function chooseKeys(
  run: Run,
  ranked: [key: string, peak: number][],
  state?: State,
): string[] {
  const keys = ranked.map(([key]) => key);
  const suspects = (run.about.run.suspects ?? []).slice(0, MAX_SUSPECT_BANDS).map(({ key }) => key);
  const least = state?.search ? 0 : (ranked[0]?.[1] ?? 0) * THINNEST_BAND;
  const large = ranked.filter(([, peak]) => peak >= least).map(([key]) => key);
  const wanted = new Set([...suspects.filter((key) => keys.includes(key)), ...large]);
  const chosen = new Set([...wanted].slice(0, COLOURS.length));
  return keys.filter((key) => chosen.has(key) || key === state?.key);
}

function restBand(
  scene: Scene,
  samples: number[],
  bands: Band[],
  counts: (key: string) => boolean,
) {
  const { history, state } = scene;
  const drawn = new Set(bands.map((band) => band.key));
  const values = samples.map((sample) => {
    const rows = history.censuses.get(sample)?.rows;
    const rest = rows?.filter(({ key }) => !drawn.has(key) && counts(key));
    return rest?.reduce((sum, row) => sum + row[state.measure], 0) ?? null;
  });
  const label = state.search ? "Other matches" : "All other keys";
  return values.some(Boolean) ? [{ label, colour: themeColour("rest"), values }] : [];
}

function toShares(bands: Band[]): Band[] {
  const sums = bands[0]?.values.map((_, i) =>
    bands.reduce((sum, b) => sum + (b.values[i] ?? 0), 0),
  );
  return bands.map((band) => ({
    ...band,
    values: band.values.map((value, i) => (value === null ? null : value / (sums?.[i] || 1))),
  }));
}

function emptyText({ run, moments, state }: Scene): string {
  if (run.samples.length === 0) return "Waiting for the first sample.";
  if (moments.length === 0) return "No sample has a census so far.";
  if (state.search) return "No key that was ever among the largest matches the search.";
  if (moments.at(-1)?.status === "partial") return "The census is partial, and found no objects.";
  return state.hidden.some(Boolean) ? "All keys are hidden." : "The heap is empty.";
}

function heapFigure(scene: Scene): Figure {
  const { run, history, palette, state } = scene;
  const { measure, mode } = state;
  const samples = run.samples.filter(
    (s) => s.status === "skipped" || history.censuses.has(s.sample),
  );
  const numbers = samples.map(({ sample }) => sample);

  const matches = matcher(state.search);
  const counts = (key: string) =>
    !state.hidden.includes(key) && (key === OTHER ? !state.search : matches(key));
  const inSight = numbers.slice(...visibleRange(samples, scene.span));
  const ranked = history.rank(inSight, measure).filter(([key]) => counts(key));
  const keys = chooseKeys(run, ranked, state);
  palette.assign(keys);
  let bands: Band[] = keys.map((key) => ({
    key,
    label: key,
    colour: palette.find(key) ?? "",
    values: numbers.map((sample) => history.value(sample, key, measure)),
  }));
  bands.push(...restBand(scene, numbers, bands, counts));
  const blank = bands.length === 0 ? { emptyText: emptyText(scene) } : {};
  if (mode === "share") bands = toShares(bands);
  if (offersRss(scene) && !state.hidden.includes(RSS))
    bands.push(residentBand(samples, measureOf(run)));
  const unit = UNITS[mode === "share" ? "share" : measure];
  return { samples, bands, stacked: mode !== "lines", unit, ...blank };
}

function offersRss({ state }: Scene): boolean {
  return state.measure === "total" && state.mode !== "share" && !state.search;
}

/** Bands above the line of RSS would look like a mistake. */
function excessNote(scene: Scene): string | false {
  const { allocated = 0, rss = 0, not_resident: absent = 0 } = scene.at ?? {};
  const exceeds = offersRss(scene) && allocated > rss && absent > 0;
  return (
    exceeds &&
    `The heap is larger than RSS, since ${size(absent)} of it is untouched or swapped out.`
  );
}

export class HeapTab implements Panel {
  readonly element: HTMLElement;
  readonly controls: HTMLElement;
  private readonly chart: Chart;
  private readonly legend = set(make("div", "legend"), { role: "group", "aria-label": "Legend" });
  private readonly excess = make("p", "footnote");
  private readonly by: Choice<string>;
  private readonly measure: Choice<Measure>;
  private readonly mode: Choice<Mode>;
  private readonly changed = watcher();
  private figure?: Figure;

  constructor(private readonly actions: Actions) {
    this.chart = new Chart("The heap over time", actions);
    this.by = new Choice("Group by", (by) =>
      actions.change({ by, key: keyIn(actions.scene(), by), hidden: [] }),
    );
    this.measure = new Choice("Measure", (measure) => actions.change({ measure }));
    this.mode = new Choice("Chart style", (mode) => actions.change({ mode }));
    this.controls = make(
      "div",
      "controls",
      this.by.element,
      this.measure.element,
      this.mode.element,
    );
    this.element = make("div", "", this.chart.element, this.legend, this.excess);
  }

  private entry(scene: Scene, { key, colour, label }: Band): HTMLElement {
    if (key === undefined) return make("span", "entry", swatch(colour), label);
    const entry = button("entry", () => this.actions.change({ key }), swatch(colour), keyName(key));
    entry.addEventListener("pointerenter", () => this.highlight(key));
    entry.addEventListener("pointerleave", () => this.highlight(null));
    return set(entry, { "aria-pressed": String(isSelected(scene, key)) });
  }

  private renderLegend(scene: Scene, figure: Figure): void {
    const { hidden } = scene.state;
    const toggleRss = () => this.actions.change({ hidden: toggled(hidden, RSS) });
    const measure = measureOf(scene.run).toUpperCase();
    const rss = button("entry rss", toggleRss, swatch("var(--text)", "line"), measure);
    rss.ariaLabel = `${measure} line`;
    const hiddenKeys = hidden.filter(Boolean).length;
    const showAll = () => this.actions.change({ hidden: hidden.filter((key) => key === RSS) });
    fill(
      this.legend,
      ...figure.bands.filter((band) => !band.reference).map((band) => this.entry(scene, band)),
      offersRss(scene) &&
        !figure.emptyText &&
        set(rss, { "aria-pressed": String(!hidden.includes(RSS)) }),
      hiddenKeys > 0 && button("link", showAll, `Show ${hiddenKeys} hidden`),
    );
  }

  render(scene: Scene): void {
    const { run, state, history } = scene;
    this.by.element.hidden = run.about.views.length < 2;
    this.by.render(
      run.about.views.map((by) => [by, viewName(by)]),
      state.by,
    );
    this.measure.render(
      [
        ["total", "Bytes"],
        ["count", "Objects"],
      ],
      state.measure,
    );
    this.mode.render(
      [
        ["stacked", "Stacked"],
        ["lines", "Lines"],
        ["share", "Share"],
      ],
      state.mode,
    );
    const choices = [state.measure, state.mode, state.search, state.hidden, state.key, state.zoom];
    const theme = document.documentElement.dataset.theme;
    if (this.changed(run.revision, history, history.last, theme, ...choices) || !this.figure) {
      this.figure = heapFigure(scene);
      this.renderLegend(scene, this.figure);
    }
    this.chart.render(this.figure, scene);
    const note = excessNote(scene);
    this.excess.hidden = !note;
    fill(this.excess, note);
  }

  highlight(key: string | null): void {
    this.chart.highlight(key);
  }
}
