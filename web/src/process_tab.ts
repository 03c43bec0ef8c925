// A service by process. A click on one narrows the whole page to it.
import { Chart } from "./chart";
import { button, keyName, make, set, swatch, tag } from "./dom";
import { FigureTable, type Heading } from "./figure_table";
import { count, printable, signed, size, UNITS } from "./format";
import { processName, type Process } from "./memory";
import { MAX_PIDS } from "./narrowing";
import { rankedBands, residentBand } from "./ranking";
import { measureOf, type Actions, type Panel, type Scene } from "./scene";
import type { State } from "./state";

const narrowingTo = (process: number): Partial<State> => ({
  process,
  tab: "",
  key: null,
  hidden: [],
});

const HEADINGS: Heading[] = [
  ["Process", "Its name and pid"],
  ["PSS", "What it costs: a page that N processes share counts as 1/N"],
  ["Change", "Since the first sample, or the one compared with"],
  ["RSS", "With all that it shares"],
  ["Heap", "The sum of its objects"],
  ["Objects", "Their number"],
];

export class ProcessTab implements Panel {
  readonly element: HTMLElement;
  private readonly chart: Chart;
  private readonly table = new FigureTable("Processes");
  private readonly footnote = make(
    "p",
    "footnote",
    `A suspect names at most ${MAX_PIDS} processes, so those without a mark may grow too.`,
  );

  constructor(private readonly actions: Actions) {
    this.chart = new Chart("The memory of each process over time", actions);
    this.element = make("div", "", this.chart.element, this.table.element, this.footnote);
  }

  private renderChart(scene: Scene, growing: Set<number>): void {
    const { service } = scene;
    const measure = measureOf(service);
    const samples = service.samples.filter(
      (s) => s.status === "skipped" || service.memory.has(s.sample),
    );
    const pids = new Map<string, number>();
    const amounts = samples.map(({ sample }) => {
      const counted = service.memory.get(sample)?.processes.filter((p) => p.status !== "skipped");
      for (const process of counted ?? []) pids.set(processName(process), process.pid);
      return counted && new Map(counted.map((process) => [processName(process), process[measure]]));
    });
    const wanted = [...pids].flatMap(([name, pid]) => (growing.has(pid) ? name : []));
    const ranking = { samples, amounts, wanted, rest: "All other processes" };
    const bands = rankedBands(ranking, scene.paletteOf("processes"), scene.span).map((band) => {
      const pid = pids.get(band.label);
      return pid === undefined ? band : { ...band, pick: narrowingTo(pid) };
    });
    const blank = bands.length === 0 ? { emptyText: "No sample has a census so far." } : {};
    const figure = { samples, bands: [...bands, residentBand(samples, measure)], ...blank };
    this.chart.render({ ...figure, stacked: true, unit: UNITS.total }, scene);
  }

  private name(scene: Scene, process: Process, grows: boolean): HTMLElement {
    const { pid, status, reason = "" } = process;
    const colour = scene.paletteOf("processes").find(processName(process)) ?? "var(--rest)";
    const open = () => this.actions.change(narrowingTo(pid));
    const name = button("entry", open, swatch(colour), keyName(processName(process)));
    return make(
      "span",
      "",
      set(name, { "aria-pressed": String(pid === scene.state.process) }),
      grows && tag("grows", "A suspect grows in this process", "warn"),
      status !== "ok" && make("span", "trouble", `${status}: ${printable(reason, 200)}`),
    );
  }

  render(scene: Scene): void {
    const { service, at, since } = scene;
    const { suspects = [], memory_suspects: rows = [] } = service.about.run;
    const growing = new Set([...suspects, ...rows].flatMap(({ pids }) => pids ?? []));
    this.renderChart(scene, growing);
    this.footnote.hidden = [...suspects, ...rows].every(({ pids = [] }) => pids.length < MAX_PIDS);

    const measure = measureOf(service);
    const now = (at && service.memory.get(at.sample)?.processes) ?? [];
    const then = since && since !== at ? service.memory.get(since.sample)?.processes : undefined;
    const row = (process: Process) => {
      const before = then?.find(({ pid }) => pid === process.pid);
      const counted = process.status !== "skipped";
      const known = counted && before && before.status !== "skipped";
      return [
        this.name(scene, process, growing.has(process.pid)),
        process.pss ? size(process.pss) : "–",
        known ? signed(size, process[measure] - before[measure]) : then && !before ? "new" : "–",
        process.rss ? size(process.rss) : "–",
        counted ? size(process.allocated) : "–",
        counted ? count(process.objects) : "–",
      ];
    };
    this.table.render(HEADINGS, [...now].sort((a, b) => b[measure] - a[measure]).map(row));
  }
}
