// Draws a figure over time, with uPlot. All plots have the same margins, so their axes line up.
import uPlot from "uplot";
import type { Sample } from "./api";
import { clockTick, elapsed, TIME_STEPS, UNITS, type Unit } from "./format";
import { themeColour } from "./palette";
import type { Span, State } from "./state";

export const MARGIN = { left: 62, right: 20, top: 28, bottom: 40 };
/** In the widest of the usual fonts. */
const DIGIT_PIXELS = 7;

export interface Band {
  label: string;
  colour: string;
  /** One for each of the figure's samples; null where it is not known. */
  values: (number | null)[];
  /** The census's key, if the band is one. */
  key?: string;
  /** A line beside the others, which is never stacked. */
  reference?: boolean;
  dashed?: boolean;
  /** What a click on it selects, if it is no key. */
  pick?: Partial<State>;
}

export interface Figure {
  samples: Sample[];
  /** The lowest first. */
  bands: Band[];
  stacked: boolean;
  unit: Unit;
  /** What stands in for a figure that has nothing to show. */
  emptyText?: string;
}

/** Where each band's upper edge is. */
export function heights(figure: Figure): (number | null)[][] {
  const sums = figure.samples.map(() => 0);
  return figure.bands.map((band) => {
    if (!figure.stacked || band.reference) return band.values;
    return figure.samples.map((sample, index) => {
      sums[index] = (sums[index] ?? 0) + (band.values[index] ?? 0);
      return sample.status === "skipped" ? null : sums[index];
    });
  });
}

/** The samples within the span, and one more on each side, since lines run to the edges. */
export function visibleRange(samples: Sample[], [from, to]: Span): [number, number] {
  const before = samples.filter((sample) => sample.seconds <= from).length;
  const within = samples.filter((sample) => sample.seconds < to).length;
  return [Math.max(0, before - 1), Math.min(samples.length, within + 1)];
}

function blend(colour: string, ground: string, share: number): string {
  const channel = (hex: string, index: number) => parseInt(hex.slice(index, index + 2), 16);
  const mixed = [1, 3, 5].map((i) => channel(colour, i) * share + channel(ground, i) * (1 - share));
  return `rgb(${mixed.map(Math.round).join(",")})`;
}

/** The time since the start, above the time of day. That goes by the last sample before it. */
function timeLabel({ samples }: Figure, seconds: number, step: number): string {
  const known = samples.filter((sample) => sample.seconds <= seconds).at(-1) ?? samples[0];
  const epochMs = Date.parse(known?.time ?? "") + (seconds - (known?.seconds ?? 0)) * 1000;
  return seconds < 0 ? "" : `${elapsed(seconds, 3)}\n${clockTick(epochMs, step)}`;
}

/** Leaves out the lines of a centred label that would be cut at the edge, `room` pixels away. */
function fitted(label: string, room: number): string {
  return label.replace(/.+/g, (line) => ((line.length * DIGIT_PIXELS) / 2 > room ? "" : line));
}

function axes(figure: Figure, [from, to]: Span, width: number, height: number): uPlot.Axis[] {
  const shared = { stroke: themeColour("muted"), font: `11px ${themeColour("sans")}`, gap: 4 };
  const rule = { stroke: themeColour("line"), width: 1 };
  const only = figure.samples.length === 1 ? figure.samples.map(({ seconds }) => seconds) : null;
  const roomAt = (seconds: number) =>
    MARGIN.right + ((to - seconds) / (to - from)) * (width - MARGIN.left - MARGIN.right);
  return [
    {
      ...shared,
      ...(only && { splits: only }),
      size: MARGIN.bottom,
      lineGap: 1.25,
      space: width < 500 ? 72 : 84,
      incrs: TIME_STEPS,
      grid: { show: false },
      ticks: { ...rule, size: 4 },
      values: (_, ticks, _axis, _space, step) =>
        ticks.map((seconds) => fitted(timeLabel(figure, seconds, step), roomAt(seconds))),
    },
    {
      ...shared,
      size: MARGIN.left,
      gap: 6,
      space: height < 200 ? 20 : 40,
      incrs: figure.unit.steps,
      grid: rule,
      ticks: { show: false },
      values: (_, ticks) => ticks.map(figure.unit.tick),
    },
  ];
}

export class Plot {
  private plot?: uPlot;
  private stressed: Band | undefined;
  /** The value at the top of the plot. */
  top = 1;

  constructor(private readonly parent: HTMLElement) {}

  private series(figure: Figure, band: Band): uPlot.Series {
    const surface = themeColour("surface");
    const faded = blend(band.colour, surface, 0.3);
    const colour = () => (this.stressed && this.stressed !== band ? faded : band.colour);
    const known = band.values.filter((value) => value !== null).length;
    const alone = figure.samples.filter((sample) => sample.status !== "skipped").length === 1;
    if (figure.stacked && !band.reference) {
      const bar = alone ? { paths: uPlot.paths.bars?.({ size: [1, 120] }) } : {};
      const area = { fill: colour, stroke: surface, width: alone ? 0 : 0.5, spanGaps: true };
      return { ...area, ...bar, pxAlign: false, points: { show: false } };
    }
    return {
      stroke: colour,
      width: band.reference ? 1.5 : 2,
      cap: "round",
      dash: band.dashed ? [6, 6] : [],
      pxAlign: false,
      points: { show: known <= (band.reference ? 1 : 24), size: 6, fill: colour, width: 0 },
    };
  }

  draw(figure: Figure, tops: (number | null)[][], span: Span): void {
    const [start, end] = visibleRange(figure.samples, span);
    const peaks = tops.map((values) => Math.max(0, ...values.slice(start, end).map(Number)));
    const peak = Math.max(0, ...peaks);
    this.top = peak === 0 || figure.unit === UNITS.share ? 1 : peak * 1.06;
    // Each area is filled down to zero, so the highest goes first; lines go over them all.
    const layers = figure.bands.map((band, index) => ({ band, values: tops[index] ?? [] }));
    layers.reverse().sort((a, b) => Number(!!a.band.reference) - Number(!!b.band.reference));
    const { clientWidth: width, clientHeight: height } = this.parent;
    const options: uPlot.Options = {
      width,
      height,
      padding: [MARGIN.top, MARGIN.right, 0, 0],
      legend: { show: false },
      cursor: { show: false },
      scales: { x: { time: false, range: () => [...span] }, y: { range: () => [0, this.top] } },
      axes: axes(figure, span, width, height),
      series: [{}, ...layers.map(({ band }) => this.series(figure, band))],
    };
    const seconds = figure.samples.map((sample) => sample.seconds);
    this.clear();
    this.plot = new uPlot(options, [seconds, ...layers.map(({ values }) => values)], this.parent);
  }

  stress(band: Band | undefined): void {
    if (band === this.stressed) return;
    this.stressed = band;
    this.plot?.redraw(false);
  }

  clear(): void {
    this.plot?.destroy();
    this.plot = undefined;
    this.stressed = undefined;
  }
}
