// A plot that answers the pointer: it names the band under it, and a click opens that band's key.
import type { Sample } from "./api";
import { fill, fullName, make, set, swatch, watcher, type Child } from "./dom";
import { clockTime, count, elapsed, percent, printable, size } from "./format";
import { heights, MARGIN, Plot, type Band, type Figure } from "./plot";
import { nearest, type Actions, type Scene } from "./scene";
import { marksOf, Timeline, type Spot } from "./timeline";

/** How near a line the pointer must be, as a share of the plot's height. */
const REACH = 0.04;
const TIP_GAP = 14;

function tipLine(name: Child, value: string): HTMLElement {
  return make("div", "line", make("span", "", name), make("b", "", value));
}

export class Chart {
  readonly element: HTMLElement;
  private readonly canvas = make("div", "canvas");
  private readonly empty = make("p", "empty");
  private readonly tip = set(make("div", "tip"), { role: "tooltip", hidden: "" });
  private readonly cursor = set(make("div", "rule cursor"), { hidden: "" });
  private readonly plot = new Plot(this.canvas);
  private readonly timeline: Timeline;
  private readonly changed = watcher();
  private shown?: { figure: Figure; scene: Scene; tops: (number | null)[][] };
  private pointer: Spot | null = null;

  /** A `small` one leaves the marks to the chart that it stands beside. */
  constructor(
    label: string,
    actions: Actions,
    private readonly kind: "large" | "half" | "small" = "large",
  ) {
    this.timeline = new Timeline(label, actions, {
      hover: (spot) => this.hover(spot),
      pick: (spot) => {
        const band = this.bandAt(spot);
        return band?.key === undefined ? (band?.pick ?? {}) : { key: band.key };
      },
    });
    this.timeline.element.append(this.cursor, this.tip);
    this.element = make("div", `chart ${kind}`, this.canvas, this.timeline.element, this.empty);
  }

  /** Draws again only if the figure is another object, or the axis or the looks have changed. */
  render(figure: Figure, scene: Scene): void {
    const { clientWidth, clientHeight } = this.canvas;
    const blank = figure.emptyText !== undefined;
    this.element.classList.toggle("dated", !blank && figure.samples.some(({ time }) => time));
    this.empty.hidden = !blank;
    this.timeline.element.hidden = blank;
    this.empty.textContent = figure.emptyText ?? "";
    const tops = this.shown?.figure === figure ? this.shown.tops : heights(figure);
    this.shown = { figure, scene, tops };
    const theme = document.documentElement.dataset.theme;
    if (this.changed(figure, ...scene.span, clientWidth, clientHeight, theme)) {
      if (blank || clientWidth === 0) this.plot.clear();
      else this.plot.draw(figure, tops, scene.span);
    }
    this.timeline.render(scene, this.kind !== "small");
    if (this.pointer) this.hover(this.pointer);
  }

  highlight(key: string | null): void {
    this.plot.stress(this.shown?.figure.bands.find((band) => key !== null && band.key === key));
  }

  /** A band's edge at any time, as it is drawn: straight from one known value to the next. */
  private edgeAt(values: (number | null)[], seconds: number): number | null {
    let before: [number, number] | undefined;
    for (const [index, sample] of this.shown?.figure.samples.entries() ?? []) {
      const value = values[index] ?? null;
      if (value === null) continue;
      if (sample.seconds >= seconds) {
        if (!before) return value;
        return (
          before[1] + ((value - before[1]) * (seconds - before[0])) / (sample.seconds - before[0])
        );
      }
      before = [sample.seconds, value];
    }
    return before?.[1] ?? null;
  }

  private bandAt(spot: Spot): Band | undefined {
    if (!this.shown) return undefined;
    const { figure, tops } = this.shown;
    const above = figure.bands.flatMap((band, index) => {
      const edge = this.edgeAt(tops[index] ?? [], spot.seconds);
      return edge === null || band.reference
        ? []
        : { band, by: edge / this.plot.top - spot.height };
    });
    if (figure.stacked) return above.find(({ by }) => by >= 0)?.band;
    const closest = above.sort((a, b) => Math.abs(a.by) - Math.abs(b.by))[0];
    return closest && Math.abs(closest.by) < REACH ? closest.band : undefined;
  }

  private describeKey(scene: Scene, sample: Sample, band: Band, key: string): Child[] {
    const census = scene.history.best(sample.sample);
    const row = census?.find(key);
    const name = make("div", "name", swatch(band.colour), fullName(key, 1200));
    if (!census || !row) return [name, make("div", "", "Not among this sample's largest keys")];
    return [
      name,
      tipLine("Total", size(row.total)),
      tipLine("Objects", count(row.count)),
      row.unreachableTotal > 0 && tipLine("Unreachable", size(row.unreachableTotal)),
      tipLine("Of the heap", percent(row.total / (census.total || 1))),
    ];
  }

  private describe(scene: Scene, figure: Figure, sample: Sample, under: Band | undefined): Child[] {
    const index = figure.samples.indexOf(sample);
    const line = (band: Band) => {
      const value = band.values[index] ?? null;
      const name = make(
        "span",
        "",
        swatch(band.colour, band.reference ? "line" : ""),
        printable(band.label, 60),
      );
      if (band === under) name.className = "under";
      return value !== null && tipLine(name, figure.unit.value(value));
    };
    if (sample.status === "skipped") return sample.rss ? [tipLine("RSS", size(sample.rss))] : [];
    if (under?.key !== undefined) return this.describeKey(scene, sample, under, under.key);
    const plain = figure.bands.filter((band) => band.key === undefined).reverse();
    const census = plain.length < figure.bands.length && scene.history.best(sample.sample);
    return [
      ...plain.map(line),
      census && tipLine("Heap", size(census.total)),
      census && tipLine("Objects", count(census.count)),
    ];
  }

  private hover(spot: Spot | null): void {
    this.pointer = spot;
    const { figure, scene } = this.shown ?? {};
    const sample = spot && figure && nearest(figure.samples, (s) => s.seconds - spot.seconds);
    this.tip.hidden = this.cursor.hidden = !sample;
    if (!sample || !scene) return;

    const band = this.bandAt(spot);
    const { clientWidth: width, clientHeight: height } = this.timeline.element;
    const pixels = (seconds: number) => this.timeline.place(seconds) * width;
    const marks = marksOf(scene).filter(
      (m) => Math.abs(pixels(m.seconds) - pixels(spot.seconds)) < 6,
    );
    const trouble =
      sample.status === "skipped" ? "Skipped" : sample.status === "partial" && "Partial";
    fill(
      this.tip,
      make("div", "when", make("b", "", elapsed(sample.seconds)), clockTime(sample.time)),
      ...marks.slice(0, 3).map((mark) => make("div", "", `Mark: ${printable(mark.label, 200)}`)),
      trouble && make("div", "trouble", `${trouble}: ${printable(sample.reason ?? "", 300)}`),
      ...this.describe(scene, figure, sample, band),
    );
    this.cursor.hidden = pixels(sample.seconds) < -0.5 || pixels(sample.seconds) > width + 0.5;
    this.cursor.style.left = `${pixels(sample.seconds)}px`;
    this.timeline.element.classList.toggle("on-key", (band?.key ?? band?.pick) !== undefined);

    const x = pixels(spot.seconds);
    const { offsetWidth, offsetHeight } = this.tip;
    const left = x + TIP_GAP + offsetWidth > width ? x - TIP_GAP - offsetWidth : x + TIP_GAP;
    const top = Math.min((1 - spot.height) * height + TIP_GAP, height - offsetHeight);
    const inSight = [Math.max(left, -MARGIN.left), Math.max(top, -MARGIN.top)];
    this.tip.style.translate = inSight.map((offset) => `${Math.round(offset)}px`).join(" ");
  }
}
