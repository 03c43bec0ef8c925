// Where one census's time and memory went: a bar for each worker, and a row for each phase.
import type { PhaseRow } from "./api";
import { fill, make, set, swatch, watcher } from "./dom";
import { FigureTable, type Heading } from "./figure_table";
import { count, milliseconds, printable, size } from "./format";
import { ALL_COLOURS, COLOURS } from "./palette";
import { MARGIN } from "./plot";
import type { Panel, Scene } from "./scene";

const HEADINGS: Heading[] = [
  ["Phase", "In the order of the work"],
  ["Time", "That of the busiest worker"],
  ["Work", "The active time of all workers"],
  ["Workers", "How many took part"],
  ["Activations", "How often one took up work"],
  ["Objects", "How many were handled"],
  ["Memory", "What the daemon held as the phase ended"],
];

const sum = (values: number[]) => values.reduce((a, b) => a + b, 0);
const colourOf = (index: number) => ALL_COLOURS[index % ALL_COLOURS.length] ?? COLOURS[0];

function summarise(name: string, all: PhaseRow[], index: number) {
  const rows = all.filter(([, , phase]) => phase === name);
  const times = rows.map(([, , , , ms]) => ms);
  const objects = sum(rows.map(([, , , , , handled]) => handled));
  const time = Math.max(...times);
  const cells = [
    make("span", "", swatch(colourOf(index)), printable(name, 40)),
    milliseconds(time),
    milliseconds(sum(times)),
    count(rows.length),
    count(sum(rows.map(([, , , activations]) => activations))),
    objects ? count(objects) : "–",
    size(Math.max(...rows.map(([, , , , , , bytes]) => bytes))),
  ];
  return { name, rows, time, cells };
}

/** Each phase has the same place in every bar, so a gap is a worker with nothing to do. */
function bar(worker: number, phases: ReturnType<typeof summarise>[]): HTMLElement {
  const whole = sum(phases.map(({ time }) => time)) || 1;
  let start = 0;
  const parts = phases.map(({ name, rows, time }, index) => {
    const ms = rows.find(([, who]) => who === worker)?.[4] ?? 0;
    const part = set(make("i"), { title: `${printable(name, 40)}: ${milliseconds(ms)}` });
    part.style.left = `${(start / whole) * 100}%`;
    part.style.width = `${(ms / whole) * 100}%`;
    part.style.background = colourOf(index);
    start += time;
    return part;
  });
  return make("div", "lane", make("span", "", `worker ${worker}`), make("div", "", ...parts));
}

export class PhasePanel implements Panel {
  readonly element = make("div", "phases");
  private readonly changed = watcher();
  private readonly table = new FigureTable("Phases");

  render({ at, run }: Scene): void {
    this.element.hidden = run.phases.length === 0 || !at;
    if (!at || !this.changed(run.phases, at.sample)) return;
    const rows = run.phases.filter(([sample]) => sample === at.sample);
    const meaning = rows.length
      ? `where the time and memory of sample ${at.sample} went`
      : `the page has only the latest; phases.csv has those of sample ${at.sample}`;
    const caption = make("p", "caption", make("b", "", "Phases"), make("span", "", meaning));
    const names = [...new Set(rows.map(([, , phase]) => phase))];
    const phases = names.map((name, index) => summarise(name, rows, index));
    const workers = [...new Set(rows.map(([, worker]) => worker))].sort((a, b) => a - b);
    const bars = make("div", "lanes", ...workers.map((worker) => bar(worker, phases)));
    bars.style.margin = `4px ${MARGIN.right}px 8px ${MARGIN.left}px`;
    const cells = phases.map((phase) => phase.cells);
    this.table.render(HEADINGS, cells);
    fill(this.element, caption, bars, this.table.element);
  }
}
