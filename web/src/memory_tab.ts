// Where the resident memory is: by the named rows of memory.csv, or by what it is used for.
import type { Sample } from "./api";
import { Chart } from "./chart";
import { button, Choice, fill, keyName, make, set, swatch } from "./dom";
import { FigureTable, type Heading } from "./figure_table";
import { count, percent, signed, size, UNITS } from "./format";
import { OTHER } from "./history";
import { rowId, type MemoryRow } from "./memory";
import { USES } from "./memory_uses";
import { themeColour } from "./palette";
import type { Band, Figure } from "./plot";
import { rankedBands, residentBand } from "./ranking";
import { measureOf, type Actions, type Panel, type Scene } from "./scene";
import type { State } from "./state";

/** A limit further above the memory than this would squash the chart. */
const LIMIT_IN_SIGHT = 4;

const costOf = (scene: Scene, row: MemoryRow) =>
  measureOf(scene.run) === "pss" ? row.pss : row.resident;

function limitBand({ run }: Scene, samples: Sample[]): Band[] {
  const limit = run.about.run.memory_limit;
  if (!limit || !samples.some(({ rss = 0 }) => rss * LIMIT_IN_SIGHT > limit)) return [];
  const values = samples.map(() => limit);
  return [{ label: "Limit", colour: themeColour("bad"), values, reference: true, dashed: true }];
}

function namedFigure(scene: Scene): Pick<Figure, "samples" | "bands"> {
  const { run, state } = scene;
  const samples = run.samples.filter((s) => s.status === "skipped" || run.memory.has(s.sample));
  const rows = samples.map(({ sample }) => run.memory.get(sample)?.rows);
  const amounts = rows.map((all) => all && new Map(all.map((row) => [row.id, costOf(scene, row)])));
  const suspects = (run.about.run.memory_suspects ?? []).map(({ part, key }) => rowId(part, key));
  const wanted = [state.row ?? "", ...suspects.slice(0, 3)];
  const ranking = { samples, amounts, wanted, rest: "All other rows" };
  const bands = rankedBands(ranking, scene.paletteOf("memory"), scene.span).map(
    (band): Band => (band.label === ranking.rest ? band : { ...band, pick: { row: band.label } }),
  );
  const swapped = rows.map((all) => all?.reduce((sum, row) => sum + row.swapped, 0) ?? null);
  if (swapped.some(Boolean)) {
    bands.push({ label: "Swapped out", colour: themeColour("muted"), values: swapped });
  }
  return { samples, bands: [...bands, residentBand(samples, measureOf(run))] };
}

function useFigure({ run: { samples } }: Scene): Pick<Figure, "samples" | "bands"> {
  const bands = USES.filter(({ rare, bytes }) => !rare || samples.some(bytes)).map((use) => ({
    label: use.label,
    colour: use.colour ?? themeColour("rest"),
    values: samples.map((sample) => (sample.status === "skipped" ? null : use.bytes(sample))),
  }));
  return { samples, bands: [...bands, residentBand(samples, "rss")] };
}

function facts({ run, at, since }: Scene): HTMLElement[] {
  const counted = (name: string, field: "threads" | "mappings") => {
    const [now, then] = [at?.[field], since?.[field]];
    const change = now && then && now !== then ? ` (${signed(count, now - then)})` : "";
    return now ? [make("span", "", `${name} `, make("b", "", count(now)), change)] : [];
  };
  const limit = run.about.run.memory_limit;
  const measure = measureOf(run);
  const used = `, of which ${measure.toUpperCase()} is ${percent((at?.[measure] ?? 0) / (limit || 1))}`;
  const mark = swatch("var(--bad)", "line");
  return [
    ...counted("Threads", "threads"),
    ...counted("Mappings", "mappings"),
    ...(limit ? [make("span", "", mark, " Limit ", make("b", "", size(limit)), used)] : []),
  ];
}

export class MemoryTab implements Panel {
  readonly element: HTMLElement;
  readonly controls: HTMLElement;
  private readonly chart: Chart;
  private readonly split: Choice<State["split"]>;
  private readonly facts = make("p", "footnote memory-facts");
  private readonly rows = new FigureTable("Rows of the memory");
  private readonly parts = make("dl", "parts");
  private readonly footnote = make("p", "footnote");

  constructor(private readonly actions: Actions) {
    this.chart = new Chart("Resident memory over time", actions);
    this.split = new Choice("Split", (split) => actions.change({ split }));
    this.controls = make("div", "controls", this.split.element);
    const below = [this.facts, this.rows.element, this.parts, this.footnote];
    this.element = make("div", "", this.chart.element, ...below);
  }

  private name(scene: Scene, { id }: MemoryRow): HTMLElement {
    const chosen = scene.state.row === id;
    const choose = () => this.actions.change({ row: chosen ? null : id });
    const colour = scene.paletteOf("memory").find(id) ?? "var(--rest)";
    const name = button("entry", choose, swatch(colour), keyName(id));
    return set(name, { "aria-pressed": String(chosen) });
  }

  private renderRows(scene: Scene): void {
    const { run, at, since } = scene;
    const now = (at && run.memory.get(at.sample)?.rows) ?? [];
    const then = since && since !== at ? run.memory.get(since.sample)?.rows : undefined;
    const change = (row: MemoryRow) => {
      const before = then?.find(({ id }) => id === row.id);
      // The rest of a part stands for other rows each time.
      const folded = then?.some(({ part, key }) => part === row.part && key === OTHER);
      if (!then || row.key === OTHER || (!before && folded)) return "–";
      return signed(size, costOf(scene, row) - (before ? costOf(scene, before) : 0));
    };
    const shares = measureOf(run) === "pss";
    const swaps = now.some(({ swapped }) => swapped > 0);
    const columns: [...Heading, (row: MemoryRow) => string][] = [
      ["Change", "Since the first sample, or the one compared with", change],
      ["Resident", "In each process that has it", (row) => size(row.resident)],
      ["Count", "Objects, threads or mappings", (row) => (row.count ? count(row.count) : "–")],
    ];
    if (shares) columns.unshift(["PSS", "With each shared page once", (row) => size(row.pss)]);
    else columns.unshift(...columns.splice(1, 1));
    if (swaps) columns.push(["Swapped", "No part of RSS", (row) => size(row.swapped)]);
    const ordered = [...now].sort((a, b) => costOf(scene, b) - costOf(scene, a));
    this.rows.render(
      [["Part and key", "As in memory.csv"], ...columns.map(([a, b]): Heading => [a, b])],
      ordered.map((row) => [this.name(scene, row), ...columns.map(([, , text]) => text(row))]),
    );
  }

  private renderUses({ at }: Scene, drawn: boolean): void {
    const uses = USES.filter(({ rare, bytes }) => !rare || (at && bytes(at) > 0));
    const entries = uses.map(({ label, colour, meaning, bytes }) => {
      const name = make("dt", "", drawn && swatch(colour ?? "var(--rest)"), label);
      const value = make("b", "", at ? size(bytes(at)) : "–");
      return make("div", "", name, make("dd", "", value, meaning));
    });
    fill(this.parts, ...entries);
    const lost = at?.unreachable_not_resident;
    this.footnote.hidden = !at?.not_resident;
    fill(
      this.footnote,
      `A further ${size(at?.not_resident ?? 0)} is allocated but untouched or swapped out, and no part of RSS.`,
      lost ? ` Of that, ${size(lost)} is unreachable.` : "",
    );
  }

  render(scene: Scene): void {
    const { run, service, state } = scene;
    // processes.csv does not split a process's memory by use.
    const [hasNames, hasUses] = [run.memory.size > 0, run === service];
    const named = hasNames && (state.split === "name" || !hasUses);
    this.controls.hidden = !hasNames || !hasUses;
    this.split.render(
      [
        ["name", "By name"],
        ["use", "By use"],
      ],
      state.split,
    );
    const { samples, bands } = named ? namedFigure(scene) : useFigure(scene);
    const blank = samples.length === 0 ? { emptyText: "Waiting for the first sample." } : {};
    bands.push(...limitBand(scene, samples));
    this.chart.render({ samples, bands, stacked: true, unit: UNITS.total, ...blank }, scene);
    fill(this.facts, ...facts(scene));
    this.rows.element.hidden = !named;
    if (named) this.renderRows(scene);
    this.parts.hidden = !hasUses;
    this.renderUses(scene, !named);
  }
}
