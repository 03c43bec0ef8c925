// What the program was doing: a lane for each site on the chart's time axis, and their totals.
import type { Burst, Sample, Site, SpansDocument } from "./api";
import { drawing, fill, make, set, swatch, watcher } from "./dom";
import { FigureTable, type Heading } from "./figure_table";
import { count, elapsed, milliseconds, plural, printable, signed, size, UNITS } from "./format";
import { COLOURS } from "./palette";
import { MARGIN } from "./plot";
import type { Actions, Panel, Scene } from "./scene";
import { growthMeanwhile, totalsWithin } from "./span_totals";
import type { Span } from "./state";
import { Timeline, type Spot } from "./timeline";

const MAX_LANES = 8;
const WIDTH = 1000;
const SHADES = [0.35, 0.55, 0.8, 1];
const LANE_COLOURS = [0, 1, 2, 3, 8, 5, 7, 9].map((index) => COLOURS[index] ?? COLOURS[0]);

const SITE: Heading = ["Site", "Category and name"];
const HEAP: Heading = [
  "Heap meanwhile",
  "Its change between those samples between which the site ran",
];

/** Bursts tell less than the totals of the whole run do. */
const STRETCH_HEADINGS: Heading[] = [
  SITE,
  ["Calls", "In this stretch"],
  ["Wall", "From begin to end, waits included"],
  HEAP,
];

const HEADINGS: Heading[] = [
  SITE,
  ["Calls", "Those that have ended"],
  ["Self", "Without the spans and tasks within"],
  ["Total", "With the spans and tasks within, and those awaited"],
  ["Wall", "From begin to end, waits included"],
  ["Least", "The total of the shortest call"],
  ["Most", "The total of the longest call"],
  HEAP,
  ["Rate", "What the site counts, for each second of its total"],
];

const titleOf = (site: Site) => printable(`${site.category}/${site.name}`, 80);
const time = (ms: number) =>
  ms < 1 ? `${Number((ms * 1000).toPrecision(3))} µs` : milliseconds(ms);

/** One path for each shade: the busier a burst, the darker. */
function lane(site: Site, colour: string, [from, to]: Span): HTMLElement {
  const x = (us: number) => Math.min(Math.max(((us / 1e6 - from) / (to - from)) * WIDTH, 0), WIDTH);
  const outlines = SHADES.map((): string[] => []);
  for (const [begin, end, busy] of site.bursts) {
    if (end < from * 1e6 || begin > to * 1e6) continue;
    const shade = Math.min(
      Math.floor((busy / Math.max(end - begin, 1)) * SHADES.length),
      SHADES.length - 1,
    );
    const width = Math.max(x(end) - x(begin), 1);
    outlines[shade]?.push(
      `M${Math.min(x(begin), WIDTH - width).toFixed(1)} 0h${width.toFixed(1)}v1h-${width.toFixed(1)}z`,
    );
  }
  const paths = outlines.map((d, shade) => ({
    d: d.join(""),
    fill: colour,
    opacity: SHADES[shade] ?? 1,
  }));
  const bars = set(drawing(`0 0 ${WIDTH} 1`, "", ...paths), { preserveAspectRatio: "none" });
  return make("div", "lane", make("span", "", titleOf(site)), bars);
}

function nameCell(site: Site, colour: string | undefined): HTMLElement {
  const kind = site.kind === "task" && make("span", "quiet", " task");
  return make("span", "", swatch(colour ?? "var(--rest)"), titleOf(site), kind);
}

function growthCell(site: Site, samples: Sample[]): string {
  const growth = growthMeanwhile(site, samples);
  return growth === null ? "–" : signed(size, growth);
}

function wholeCells(site: Site, samples: Sample[]): string[] {
  const about = site.estimated ? "≈ " : "";
  const rate = UNITS.count.tick((site.amount / site.total_ms) * 1000);
  return [
    about + count(site.count),
    ...[site.self_ms, site.total_ms, site.wall_ms].map((ms) => about + time(ms)),
    ...[site.min_ms, site.max_ms].map((ms) => (site.count ? time(ms) : "–")),
    growthCell(site, samples),
    site.amount && site.total_ms ? `${about}${rate} ${printable(site.unit, 24)}/s` : "–",
  ];
}

function stretchCells(site: Site, samples: Sample[], stretch: Span): string[] {
  if (site.bursts.length === 0) return ["–", "–", "–"];
  const { calls, ms, exact } = totalsWithin(site, stretch);
  // Calls that were too short or came too fast are in no burst.
  const lacks = site.bursts.reduce((sum, burst) => sum + burst[3], 0) < site.count;
  const about = !exact ? "≈ " : lacks ? "≥ " : "";
  return [about + count(calls), about + time(ms), growthCell(site, samples)];
}

/** The stretch that the table is of: the comparison, or else the zoom; null for the whole run. */
function stretchOf({ state, since, at }: Scene): Span | null {
  return state.since !== null && since && at ? [since.seconds, at.seconds] : state.zoom;
}

function caveats({ sites, site_count, dropped, untimed, errors }: SpansDocument): string {
  const sentences = [
    sites.some(({ estimated }) => estimated) && "≈ marks an estimate from sampled calls.",
    site_count > sites.length && `spans.csv has all ${count(site_count)} sites.`,
    dropped && `${plural(dropped, "event")} came too fast to be drawn; the totals are whole.`,
    untimed && `The totals lack ${plural(untimed, "call")} past the recorder’s limits.`,
    errors && `The program made ${plural(errors, "error")}, such as an end with no begin.`,
  ];
  return sentences.filter(Boolean).join(" ");
}

export class SpanPanel implements Panel {
  private readonly hint = make("span", "figures");
  private readonly lanes = make("div");
  private readonly meaning = make("span");
  private readonly table = new FigureTable("Totals of each site");
  private readonly footnote = make("p", "footnote");
  readonly element: HTMLElement;
  private readonly timeline: Timeline;
  private readonly tableChanged = watcher();
  private drawn: Site[] = [];

  constructor(actions: Actions) {
    this.timeline = new Timeline("Spans over time", actions, { hover: (spot) => this.hover(spot) });
    this.timeline.element.style.inset = "0";
    const plot = make("div", "lanes", this.lanes, this.timeline.element);
    plot.style.margin = `4px ${MARGIN.right}px 8px ${MARGIN.left}px`;
    const caption = make("p", "caption", make("b", "", "Spans"), this.meaning, this.hint);
    this.element = make("div", "spans", caption, plot, this.table.element, this.footnote);
  }

  private hover(spot: Spot | null): void {
    const site = spot && this.drawn[Math.floor((1 - spot.height) * this.drawn.length)];
    const us = (spot?.seconds ?? 0) * 1e6;
    const distance = ([begin, end]: Burst) => Math.max(begin - us, us - end, 0);
    // Of equally near ones the later, as a span that was open comes again when it ends.
    const burst = site?.bursts.reduce((a, b) => (distance(b) <= distance(a) ? b : a));
    if (!site || !burst) return fill(this.hint);
    const [begin, , busy, calls] = burst;
    const when = elapsed(Math.max(begin, 0) / 1e6, 3);
    const what = calls ? `${plural(calls, "call")}, ${time(busy / 1000)}` : "still open";
    fill(this.hint, `${titleOf(site)} at ${when}: ${what}`);
  }

  render(scene: Scene): void {
    const { spans } = scene.run;
    this.element.hidden = !spans?.sites.length;
    if (!spans) return;
    this.drawn = spans.sites.filter(({ bursts }) => bursts.length > 0).slice(0, MAX_LANES);
    const colour = (site: Site) => LANE_COLOURS[this.drawn.indexOf(site)];
    fill(this.lanes, ...this.drawn.map((site) => lane(site, colour(site) ?? "", scene.span)));
    this.timeline.render(scene, false);
    const stretch = stretchOf(scene);
    if (!this.tableChanged(spans, stretch?.[0], stretch?.[1])) return;
    const [from, to] = stretch ?? [0, Infinity];
    const samples = scene.moments.filter(({ seconds }) => seconds >= from && seconds <= to);
    const growth = (samples.at(-1)?.allocated ?? 0) - (samples[0]?.allocated ?? 0);
    fill(
      this.meaning,
      "what the program was doing ",
      stretch ? `from ${elapsed(from)} to ${elapsed(to)}` : "in the whole run",
      samples.length > 1 && `; heap ${signed(size, growth)}`,
    );
    const rows = spans.sites.map((site) => [
      nameCell(site, colour(site)),
      ...(stretch ? stretchCells(site, samples, stretch) : wholeCells(site, samples)),
    ]);
    this.table.render(stretch ? STRETCH_HEADINGS : HEADINGS, rows);
    this.footnote.textContent = caveats(spans);
    this.footnote.hidden = !this.footnote.textContent;
  }
}
