// The top of the page: whose heap this is, whether it is live, and the selected sample's totals.
import type { Sample } from "./api";
import { button, drawing, fill, icon, labelled, make, set, type Child } from "./dom";
import { clockTime, count, percent, plural, printable, roughly, signed, size } from "./format";
import { canRequest, type Actions, type Panel, type Scene } from "./scene";

const FILTERS = ["from", "match", "exclude", "unreachable"];

function logo(): SVGElement {
  const upper = { d: "M0 9l6-2 4-5 6-2v16H0z", fill: "#f0a032" };
  return drawing("0 0 16 16", "logo", upper, { d: "M0 12l6-1 4-3 6-1v9H0z", fill: "#4585d7" });
}

function sentence(text: string): string {
  return printable(text.charAt(0).toUpperCase() + text.slice(1), 600);
}

function status(scene: Scene): [tone: string, text: string] {
  const { ended } = scene.run.about.run;
  if (ended) {
    const bad = ["target_killed", "out_of_memory", "error"].includes(ended.cause ?? "");
    return [bad ? "bad" : "", `Ended${ended.text ? `: ${printable(ended.text, 200)}` : ""}`];
  }
  if (scene.connection === "lost") return ["bad", "Connection lost, trying again"];
  if (scene.connection === "closed") return ["", "The server has stopped"];
  return canRequest(scene) ? ["live", "Live"] : ["", "Still running, or cut short"];
}

function totals({ at, since }: Scene): HTMLElement[] {
  if (!at) return [];
  const change = (field: "allocated" | "objects" | "rss", format: typeof size, then?: Sample) =>
    then && then !== at && signed(format, (at[field] ?? 0) - (then[field] ?? 0));
  const unreachable = at.unreachable ?? 0;
  const items: [string, string, Child][] = [
    ["Heap", size(at.allocated ?? 0), change("allocated", size, since)],
    ["Objects", count(at.objects ?? 0), change("objects", count, since)],
    [
      "Unreachable",
      size(unreachable),
      unreachable > 0 && percent(unreachable / (at.allocated || 1)),
    ],
    ["RSS", size(at.rss), change("rss", size, since)],
  ];
  return items.map(([name, value, aside]) =>
    make("div", "", make("dt", "", name), make("dd", "", make("b", "", value), aside)),
  );
}

function notices({ run, at, problem }: Scene): HTMLElement[] {
  const { notes = [], options = {} } = run.about.run;
  const filters = FILTERS.filter((name) => options[name]).map((name) =>
    options[name] === true ? `--${name}` : `--${name} ${JSON.stringify(options[name])}`,
  );
  const last = run.samples.at(-1);
  const reasons = new Set(notes.filter(({ kind }) => kind !== "advice").map(({ text }) => text));
  const partial = at?.status === "partial" && !reasons.has(at.reason ?? "");
  const texts: [string, string | false | null][] = [
    ["bad", problem],
    [
      "bad",
      run.about.lacks_rows === true &&
        "the run's files have lost rows, so some keys or samples are wrong",
    ],
    ["warn", last?.status === "skipped" && `the last sample was skipped: ${last.reason ?? ""}`],
    ["warn", partial && `this sample is partial: ${at.reason ?? ""}`],
    ...[...reasons].map((text): [string, string] => ["warn", `the census is partial: ${text}`]),
    ["", filters.length > 0 && `the keys count only what passes ${filters.join(" ")}`],
    ...notes
      .filter(({ kind }) => kind === "advice")
      .map(({ text }): [string, string] => ["", text]),
  ];
  return texts.flatMap(([tone, text]) => (text ? make("p", `notice ${tone}`, sentence(text)) : []));
}

export class Header implements Panel {
  private readonly title = make("h1");
  private readonly about = make("p", "about");
  private readonly status = set(make("p", "status"), { role: "status" });
  private readonly totals = make("dl", "totals");
  private readonly notices = make("div", "notices");
  private readonly censusNow: HTMLButtonElement;
  readonly element: HTMLElement;
  private awaited: number | null = null;
  private sampleCount = 0;

  constructor(actions: Actions) {
    this.censusNow = button("action primary", () => {
      this.awaited = this.sampleCount;
      void actions.request();
    });
    const flip = () => {
      actions.change({
        theme: document.documentElement.dataset.theme === "dark" ? "light" : "dark",
      });
    };
    const moon = icon("M13.5 9.5a5.7 5.7 0 0 1-7-7 5.7 5.7 0 1 0 7 7z");
    const theme = labelled(button("square", flip, moon), "Light or dark");
    const identity = make("div", "identity", logo(), make("div", "", this.title, this.about));
    const tools = make("div", "tools", this.status, this.censusNow, theme);
    const top = make("div", "top", identity, this.totals, tools);
    this.element = make("header", "masthead", top, this.notices);
  }

  render(scene: Scene): void {
    const { about, samples } = scene.run;
    const { target = {}, started } = about.run;
    const name = printable(target.name ?? "heapcensus", 80);
    document.title = target.name ? `${name} · heapcensus` : name;
    this.title.textContent = name;
    this.title.title = printable(target.command?.join(" ") ?? "", 1000);
    const length = samples.length > 1 ? ` in ${roughly(samples.at(-1)?.seconds ?? 0)}` : "";
    const facts = [
      target.pid && `pid ${target.pid}${target.host ? ` on ${printable(target.host, 80)}` : ""}`,
      clockTime(started),
      plural(about.sample_count, "sample") + length,
    ];
    fill(this.about, ...facts.map((fact) => (fact ? make("span", "", fact) : null)));

    const [tone, text] = status(scene);
    this.status.className = `status ${tone}`;
    if (this.status.textContent !== text) this.status.textContent = text;
    this.sampleCount = about.sample_count;
    if (this.awaited !== about.sample_count || scene.problem) this.awaited = null;
    this.censusNow.hidden = !canRequest(scene);
    this.censusNow.textContent = this.awaited === null ? "Census now" : "Counting…";
    fill(this.totals, ...totals(scene));
    fill(this.notices, ...notices(scene));
  }
}
