// The top of the page: whose heap this is, whether it is live, and the selected sample's totals.
import type { Sample } from "./api";
import { button, drawing, fill, icon, labelled, make, set, type Child } from "./dom";
import {
  clockTime,
  count,
  elapsed,
  percent,
  plural,
  printable,
  roughly,
  signed,
  size,
} from "./format";
import { canRequest, measureOf, type Actions, type Panel, type Scene } from "./scene";

const MAX_REASONS = 20;
const MAX_TIMES = 5;

function logo(): SVGElement {
  const upper = { d: "M0 9l6-2 4-5 6-2v16H0z", fill: "#f0a032" };
  return drawing("0 0 16 16", "logo", upper, { d: "M0 12l6-1 4-3 6-1v9H0z", fill: "#4585d7" });
}

function sentence(text: string): string {
  return printable(text.charAt(0).toUpperCase() + text.slice(1), 600);
}

function status(scene: Scene): [tone: string, text: string] {
  const { connection, run, problems } = scene;
  const { ended } = run.about.run;
  if (connection === "refused") return ["bad", "The server refuses this page's token"];
  if (ended) {
    const bad = ["target_killed", "out_of_memory", "error"].includes(ended.cause ?? "");
    return [bad ? "bad" : "", `Ended${ended.text ? `: ${printable(ended.text, 200)}` : ""}`];
  }
  if (connection === "lost") return ["bad", "Connection lost, trying again"];
  if (connection === "closed") return ["", "The server has stopped"];
  if (connection === "silent")
    return ["bad", problems.length > 0 ? "Out of date" : "The server does not answer"];
  return canRequest(scene) ? ["live", "Live"] : ["", "Still running, or cut short"];
}

function totals({ run, at, since }: Scene): HTMLElement[] {
  if (!at) return [];
  type Field = "allocated" | "objects" | "rss" | "pss" | "processes";
  const item = (name: string, field: Field, format: typeof size): [string, string, Child] => [
    name,
    format(at[field] ?? 0),
    since && since[field] !== at[field] && signed(format, (at[field] ?? 0) - (since[field] ?? 0)),
  ];
  const items = [item("Heap", "allocated", size), item("Objects", "objects", count)];
  const { unreachable } = at;
  if (unreachable !== undefined) {
    const share = unreachable > 0 && percent(unreachable / (at.allocated || 1));
    items.push(["Unreachable", size(unreachable), share]);
  }
  items.push(measureOf(run) === "pss" ? item("PSS", "pss", size) : item("RSS", "rss", size));
  if (run.about.run.target?.service) items.push(item("Processes", "processes", count));
  return items.map(([name, value, aside]) =>
    make("div", "", make("dt", "", name), make("dd", "", make("b", "", value), aside)),
  );
}

/** Why samples were skipped, and when. */
function skipReasons({ service }: Scene): HTMLElement[] {
  const skipped = service.samples.filter(({ status }) => status === "skipped");
  const byReason = new Map<string, Sample[]>();
  for (const sample of skipped) {
    byReason.set(sample.reason ?? "", [...(byReason.get(sample.reason ?? "") ?? []), sample]);
  }
  const groups = [...byReason].slice(-MAX_REASONS);
  const items = groups.map(([reason, samples]) => {
    const times = samples.slice(-MAX_TIMES).map((s) => clockTime(s.time) || elapsed(s.seconds));
    const when = `${samples.length > MAX_TIMES ? "the last " : ""}at ${times.join(", ")}`;
    return make(
      "li",
      "",
      make("b", "", sentence(reason)),
      `: ${plural(samples.length, "sample")}, ${when}`,
    );
  });
  const rest = service.about.skipped_count - groups.reduce((sum, [, all]) => sum + all.length, 0);
  return rest > 0 ? [...items, make("li", "", `samples.csv has ${count(rest)} more.`)] : items;
}

function connectionNotice({ connection, folder }: Scene): string | false {
  if (connection === "refused")
    return "another heapcensus has this port now; open the address that it printed";
  const file = folder ? `${folder}/index.html` : "index.html in the run's folder";
  const gone = connection === "closed" || connection === "lost";
  return gone && `without its server this address will not load again; ${file} has the run`;
}

function notices(scene: Scene): HTMLElement[] {
  const { run, at, problems } = scene;
  const { notes = [] } = run.about.run;
  const { filters } = run;
  const last = run.samples.at(-1);
  const reasons = new Set(notes.filter(({ kind }) => kind !== "advice").map(({ text }) => text));
  const partial = at?.status === "partial" && !reasons.has(at.reason ?? "");
  const texts: [string, string | false | null][] = [
    ...problems.map((text): [string, string] => ["bad", text]),
    ["", connectionNotice(scene)],
    [
      "bad",
      run.about.lacks_rows === true &&
        "the run's files have lost rows, so some keys or samples are wrong",
    ],
    ["warn", last?.status === "skipped" && `the last sample was skipped: ${last.reason ?? ""}`],
    ["warn", partial && `this sample is partial: ${at.reason ?? ""}`],
    ...[...reasons].map((text): [string, string] => ["warn", `the census is partial: ${text}`]),
    ["", filters.length > 0 && `the keys count only what passes ${filters.join(" ")}`],
  ];
  return texts.flatMap(([tone, text]) => (text ? make("p", `notice ${tone}`, sentence(text)) : []));
}

export class Header implements Panel {
  private readonly title = make("h1");
  private readonly about = make("p", "about");
  private readonly status = set(make("p", "status"), { role: "status" });
  private readonly totals = make("dl", "totals");
  private readonly notices = make("div", "notices");
  /** It is less urgent than the verdict, and so stands below that. */
  readonly advice = make("div", "advice");
  private readonly skipCount = make("summary");
  private readonly skipReasons = make("ul");
  private readonly skips = make("details", "skips", this.skipCount, this.skipReasons);
  private readonly widen: HTMLButtonElement;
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
    this.widen = button("link", () => actions.change({ process: null }), "Show all processes");
    const heading = make("div", "heading", this.title, this.widen);
    const identity = make("div", "identity", logo(), make("div", "", heading, this.about));
    const tools = make("div", "tools", this.status, this.censusNow, theme);
    const top = make("div", "top", identity, this.totals, tools);
    this.element = make("header", "masthead", top, this.skips, this.notices);
  }

  render(scene: Scene): void {
    const { about } = scene.run;
    const { samples } = scene.service;
    const { target = {}, started } = about.run;
    const name = printable(target.name ?? "heapcensus", 80);
    document.title = target.name ? `${name} · heapcensus` : name;
    fill(this.title, name, scene.state.process !== null && `[${scene.state.process}]`);
    this.widen.hidden = scene.run === scene.service;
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
    if (this.awaited !== about.sample_count || scene.problems.length > 0) this.awaited = null;
    this.censusNow.hidden = !canRequest(scene);
    this.censusNow.textContent = this.awaited === null ? "Census now" : "Counting…";
    fill(this.totals, ...totals(scene));
    this.skips.hidden = !about.skipped_count;
    fill(this.skipCount, `${plural(about.skipped_count, "sample")} skipped`);
    fill(this.skipReasons, ...skipReasons(scene));
    const advice = (about.run.notes ?? []).filter(({ kind }) => kind === "advice");
    fill(this.advice, ...advice.map(({ text }) => make("p", "notice", sentence(text))));
    fill(this.notices, ...notices(scene));
  }
}
