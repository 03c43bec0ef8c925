// The run's verdict, in its own words. Each sentence about a suspect leads to its evidence.
import type { Description, MemorySuspect, Suspect } from "./api";
import { button, fill, fullName, keyName, make, set, swatch, type Child } from "./dom";
import { plural, printable, roughly, size } from "./format";
import { heldKey, isGuessed, typesOf } from "./keys";
import { rowId } from "./memory";
import { doubtTag, guessTag } from "./paths";
import type { Actions, Panel, Scene } from "./scene";

const SHOWN_AT_FIRST = 3;
const SUSPECT = "Suspect: ";
const DOUBT = / ?\(doubtful\)/;

interface Sentence {
  text: string;
  key?: Suspect;
  row?: MemorySuspect;
}

const shown = (text: string) => printable(text);

function longest<Found extends Suspect>(suspects: Found[]): Found | undefined {
  return suspects.sort((a, b) => b.key.length - a.key.length)[0];
}

function sentencesOf({ verdict, suspects = [], memory_suspects: rows = [] }: Description) {
  // A name may have line breaks, which must not pass for the ends of sentences.
  const names = [...suspects, ...rows].flatMap(({ key, holder }) => [holder ?? "", key]);
  const whole = names
    .filter((name) => name.includes("\n"))
    .sort((a, b) => b.length - a.length)
    .reduce((text, name) => text.split(name).join(shown(name)), verdict ?? "");
  return whole.split("\n").flatMap((line): Sentence[] => {
    const text = shown(line);
    if (!text.startsWith(SUSPECT)) return text ? [{ text }] : [];
    const named = suspects.filter(({ key }) => text.startsWith(SUSPECT + shown(key)));
    const key = named.find(({ holder }) => holder && text.endsWith(` ${shown(holder)}.`));
    if (named.length > 0) return [{ text, key: key ?? longest(named) }];
    // One key may be in several parts, as `glibc` is, but not at the same rate.
    const alike = rows.filter(({ key }) => text.includes(shown(key), SUSPECT.length));
    const row = alike.find((one) => text.startsWith(`${SUSPECT}+${size(one.bytes_per_hour)} `));
    return [{ text, row: row ?? longest(alike) }];
  });
}

/** Whether the first suspect is a row of the memory, of which the heap's chart would show nothing. */
export function leadsWithMemory(description: Description): boolean {
  return sentencesOf(description).find(({ key, row }) => key ?? row)?.row !== undefined;
}

/** Sets commands, which are in backticks, as code. */
function prose(text: string): Child[] {
  const pieces = printable(text, 1500).split("`");
  return pieces.map((piece, index) => (index % 2 ? make("code", "", piece) : piece));
}

/** The sentence, with its first mention of the name and its closing path set apart. */
function stressed(text: string, name: string, holder?: string | null): Child[] {
  const path = holder && text.endsWith(` ${shown(holder)}.`) ? shown(holder) : "";
  const body = path ? text.slice(0, -path.length - 1) : text;
  const start = body.indexOf(shown(name), SUSPECT.length);
  return [
    body.slice(0, start),
    make("b", "", fullName(name, 300)),
    ...prose(body.slice(start + shown(name).length)),
    path && make("span", "holder", fullName(path.replace(DOUBT, ""), 600)),
  ];
}

/** The path's last step is the key itself, which has been named already. */
function pathTo(key: string, holder: string): string {
  const path = holder.replace(DOUBT, "");
  return path.endsWith(`→ ${key}`) || path.endsWith(`~> ${key}`)
    ? path.slice(0, -key.length).replace(/ (→|~>) $/, "")
    : path;
}

/** The page stays narrowed to a process only if the suspect's evidence is there. */
function processFor({ state: { process } }: Scene, { pids }: Suspect): number | null {
  return process !== null && pids?.includes(process) ? process : null;
}

export class Verdict implements Panel {
  readonly element = set(make("section", "card verdict"), { "aria-label": "Verdict" });
  private expanded = false;

  constructor(private readonly actions: Actions) {}

  private toKey(scene: Scene, suspect: Suspect, className: string, ...children: Child[]) {
    const { key, doubtful } = suspect;
    const process = processFor(scene, suspect);
    const open = () => this.actions.change({ tab: "heap", by: "type", key, process });
    const item = button(className, open, ...children);
    item.classList.toggle("doubtful", doubtful === true);
    item.addEventListener("pointerenter", () => this.actions.highlight(key));
    item.addEventListener("pointerleave", () => this.actions.highlight(null));
    return set(item, { "data-focus": `${className} ${key}` });
  }

  private mark({ state, palette }: Scene, key: string): HTMLElement {
    return swatch((state.by === "type" && palette.find(key)) || "var(--rest)");
  }

  private sentence(scene: Scene, { text, key, row }: Sentence): HTMLElement {
    if (key) {
      const guessed = isGuessed(typesOf(scene)?.listed(key.key), heldKey(scene, key.key));
      const tags = [key.doubtful && doubtTag(), guessed && guessTag()];
      const words = make("span", "", ...stressed(text, key.key, key.holder), ...tags);
      return this.toKey(scene, key, "finding", this.mark(scene, key.key), words);
    }
    if (!row) return make("p", "", ...prose(text));
    const id = rowId(row.part, row.key);
    const process = processFor(scene, row);
    const open = () => this.actions.change({ tab: "memory", split: "name", row: id, process });
    const mark = swatch(scene.paletteOf("memory").find(id) ?? "var(--rest)");
    const item = button("finding", open, mark, make("span", "", ...stressed(text, row.key)));
    return set(item, { "data-focus": id });
  }

  private item(scene: Scene, suspect: Suspect, leads: boolean): HTMLElement {
    const { key, growth, since_seconds: since, holder, doubtful, ended } = suspect;
    const length = (scene.service.moments("type").at(-1)?.seconds ?? 0) - (since ?? 0);
    const rate = make("b", "", `${size(suspect.bytes_per_hour)} an hour`);
    const soFar = ended
      ? ", in a process that has ended"
      : growth !== undefined && `, ${size(growth)} in ${roughly(length)}`;
    const path = holder && fullName(pathTo(key, holder), 600);
    return this.toKey(
      scene,
      suspect,
      leads ? "suspect" : "suspect follower",
      make("span", "who", this.mark(scene, key), keyName(key)),
      make("span", "rate", "grows by ", rate, soFar),
      path && make("span", "holder", "held by ", path, doubtful && doubtTag()),
    );
  }

  /** Leak by leak. A folder of release 0.1 has no verdict, and so always shows the first few. */
  private list(scene: Scene, suspects: Suspect[], atFirst: number): HTMLElement[] {
    const ordered = [...suspects].sort((a, b) => (a.leak ?? 0) - (b.leak ?? 0));
    return ordered.slice(0, this.expanded ? undefined : atFirst).map((suspect, index) => {
      const leads = suspect.leak === undefined || suspect.leak !== ordered[index - 1]?.leak;
      return this.item(scene, suspect, leads);
    });
  }

  render(scene: Scene): void {
    const sentences = sentencesOf(scene.service.about.run);
    const { suspects = [], ended } = scene.run.about.run;
    const atFirst = sentences.length > 0 ? 0 : SHOWN_AT_FIRST;
    const flip = () => {
      this.expanded = !this.expanded;
      this.actions.change({});
    };
    const all = `Show ${plural(suspects.length, "growing key")}`;
    const more = button("link", flip, this.expanded ? "Show fewer" : all);
    more.dataset.focus = "more";
    const whose = scene.run === scene.service ? "" : " on the whole service";
    const title = atFirst ? "Growing steadily" : `Verdict${whose}${ended ? "" : " so far"}`;
    this.element.hidden = sentences.length + suspects.length === 0;
    this.element.classList.toggle("alarming", suspects.length > 0 || sentences.some((s) => s.row));
    const lead = sentences.findIndex(({ text }) => text.startsWith(SUSPECT));
    const items = sentences.map((sentence) => this.sentence(scene, sentence));
    const opening = items.splice(0, lead < 0 ? Infinity : lead);
    fill(
      this.element,
      make("header", "", make("h2", "", title), suspects.length > atFirst && more),
      make("div", "opening", ...opening),
      ...items,
      make("div", "suspects", ...this.list(scene, suspects, atFirst)),
    );
  }
}
