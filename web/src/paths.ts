// The paths that hold a key, as the key's panel shows them.
import type { HeldKey, HolderPath, Holders } from "./api";
import { button, fullName, make, tag } from "./dom";
import { percent, plural, roughly, size } from "./format";
import type { Census } from "./history";

/** Paths are out of date if their key has changed by more than this share. */
const STALE_SHARE = 0.15;

export const doubtTag = () =>
  tag("doubtful", "A pointer on the way may be left over, or another root holds them too", "doubt");
export const guessTag = () =>
  tag("guessed", "Nothing typed points to them; only this type fits their size", "doubt");

function copyButton(text: string, list: HTMLElement): HTMLElement {
  const copy = async () => {
    try {
      await navigator.clipboard.writeText(text);
      element.textContent = "Copied";
    } catch {
      // Browsers keep the clipboard from a page of plain HTTP on another host.
      getSelection()?.selectAllChildren(list);
      element.textContent = "Selected";
    }
  };
  const element = button("link", () => void copy(), "Copy");
  element.ariaLabel = "Copy the path";
  element.dataset.focus = text;
  return element;
}

export function pathItem(path: HolderPath, whole: number): HTMLElement {
  const shown = path.steps.filter(({ implied }) => !implied);
  const steps = shown.map(({ text, repeated, conservative }) => {
    const untyped = tag("untyped", "A word that looks like a pointer; no type says that it is one");
    const again = repeated && tag("repeated", "Any number of times: a list or a tree");
    return make("li", "", fullName(text, 400), again, conservative && untyped);
  });
  const list = make("ol", "", ...steps);
  const summary = make(
    "p",
    "",
    make("b", "", percent(path.total / (whole || 1))),
    make("span", "", `${size(path.total)} in ${plural(path.count, "object")}`),
    path.doubtful && doubtTag(),
    make("span", "", !path.doubtful && path.root),
    copyButton(path.text ?? shown.map(({ text }) => text).join(" → "), list),
  );
  return make("div", path.doubtful ? "path doubtful" : "path", summary, list);
}

/** A warning, if what the paths were found for was of another size than it is `now`. */
export function staleness(holders: Holders, what: string, then: number, now: number | undefined) {
  if (now === undefined || Math.abs(now - then) <= STALE_SHARE * Math.max(now, then)) return null;
  const when = `sample ${holders.sample}, at ${roughly(holders.seconds)}`;
  const text = `This is from ${when}, when ${what} was ${size(then)}. In the selected sample it is ${size(now)}.`;
  return make("p", "notice warn", text);
}

/** A path's first step may go on into its root, as `server.sessions[]` does. */
function rootOf(path: HolderPath, roots: Census): string | undefined {
  const step = path.steps[0]?.text ?? "";
  for (let end = step.length; end > 0; end--) {
    const endsName = end === step.length || /\W/.test(step.charAt(end));
    if (endsName && roots.listed(step.slice(0, end))) return step.slice(0, end);
  }
  return undefined;
}

/** The recorded paths of all keys that begin at this root, as if it were one key. */
export function pathsFrom(
  holders: Holders | null,
  roots: Census,
  root: string,
): HeldKey | undefined {
  const all = (holders?.keys ?? []).flatMap(({ paths }) => paths ?? []);
  const paths = all.filter((path) => rootOf(path, roots) === root);
  if (paths.length === 0) return undefined;
  const sum = (field: "total" | "count") => paths.reduce((total, path) => total + path[field], 0);
  paths.sort((a, b) => b.total - a.total);
  return { key: root, total: sum("total"), count: sum("count"), paths };
}
