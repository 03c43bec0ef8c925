// What the program was doing: a lane for each site on the chart's time axis, and their totals.
import { drawing, fill, make, set, swatch, watcher } from "./dom";
import { figureTable, type Heading } from "./figure_table";
import { count, elapsed, milliseconds, plural, printable, UNITS } from "./format";
import { COLOURS } from "./palette";
import { MARGIN } from "./plot";
import type { Actions, Panel, Scene } from "./scene";
import type { Span } from "./state";
import { Timeline, type Spot } from "./timeline";

/** Calls that began close together, in microseconds. */
type Burst = [begin: number, end: number, busy: number, calls: number];

interface Site {
  category: string;
  name: string;
  unit: string;
  kind: "span" | "task";
  estimated: boolean;
  count: number;
  amount: number;
  self_ms: number;
  total_ms: number;
  wall_ms: number;
  min_ms: number;
  max_ms: number;
  bursts: Burst[];
}

interface SpansDocument {
  dropped: number;
  untimed: number;
  errors: number;
  site_count: number;
  sites: Site[];
}

const MAX_LANES = 8;
const WIDTH = 1000;
const SHADES = [0.35, 0.55, 0.8, 1];
const LANE_COLOURS = [0, 1, 2, 3, 8, 5, 7, 9].map((index) => COLOURS[index] ?? COLOURS[0]);

const HEADINGS: Heading[] = [
  ["Site", "Category and name"],
  ["Calls", "Those that have ended"],
  ["Self", "Without the spans and tasks within"],
  ["Total", "With the spans and tasks within, and those awaited"],
  ["Wall", "From begin to end, waits included"],
  ["Least", "The total of the shortest call"],
  ["Most", "The total of the longest call"],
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

function row(site: Site, colour: string | undefined) {
  const about = site.estimated ? "≈ " : "";
  const rate = UNITS.count.tick((site.amount / site.total_ms) * 1000);
  const kind = site.kind === "task" && make("span", "quiet", " task");
  return [
    make("span", "", swatch(colour ?? "var(--rest)"), titleOf(site), kind),
    about + count(site.count),
    ...[site.self_ms, site.total_ms, site.wall_ms].map((ms) => about + time(ms)),
    ...[site.min_ms, site.max_ms].map((ms) => (site.count ? time(ms) : "–")),
    site.amount && site.total_ms ? `${about}${rate} ${printable(site.unit, 24)}/s` : "–",
  ];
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
  private readonly table = make("div");
  private readonly footnote = make("p", "footnote");
  readonly element: HTMLElement;
  private readonly timeline: Timeline;
  private readonly tableChanged = watcher();
  private spans: SpansDocument | null = null;
  private drawn: Site[] = [];

  constructor(actions: Actions) {
    this.timeline = new Timeline("Spans over time", actions, { hover: (spot) => this.hover(spot) });
    this.timeline.element.style.inset = "0";
    const plot = make("div", "lanes", this.lanes, this.timeline.element);
    plot.style.margin = `4px ${MARGIN.right}px 8px ${MARGIN.left}px`;
    const meaning = make("span", "", "what the program was doing, with totals for the whole run");
    const caption = make("p", "caption", make("b", "", "Spans"), meaning, this.hint);
    this.element = make("div", "spans", caption, plot, this.table, this.footnote);
  }

  async load(scene: Scene): Promise<void> {
    this.spans = await scene.run.document<SpansDocument>("spans");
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
    const { spans } = this;
    this.element.hidden = !spans?.sites.length;
    if (!spans) return;
    this.drawn = spans.sites.filter(({ bursts }) => bursts.length > 0).slice(0, MAX_LANES);
    const colour = (site: Site) => LANE_COLOURS[this.drawn.indexOf(site)];
    fill(this.lanes, ...this.drawn.map((site) => lane(site, colour(site) ?? "", scene.span)));
    this.timeline.render(scene, false);
    if (!this.tableChanged(spans)) return;
    const rows = spans.sites.map((site) => row(site, colour(site)));
    const scrolled = this.table.firstElementChild?.scrollTop ?? 0;
    fill(this.table, figureTable("Totals of each site", HEADINGS, rows));
    this.table.firstElementChild?.scrollTo(0, scrolled);
    this.footnote.textContent = caveats(spans);
    this.footnote.hidden = !this.footnote.textContent;
  }
}
