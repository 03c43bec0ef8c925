// Building elements. Text only ever enters as text nodes and attribute values.
import { printable } from "./format";

export type Child = Node | string | null | undefined | false;
type Attributes = Record<string, string | number>;

/** How a key ends if the holder that it names is in doubt. */
const DOUBTFUL = " (doubtful)";

/** The way down from an element to a node, by the indices of children. */
function routeTo(node: Node, top: Element): number[] {
  const parent = node.parentNode;
  if (node === top || !parent) return [];
  return [...routeTo(parent, top), [...parent.childNodes].indexOf(node as ChildNode)];
}

/** If text within the element is selected, returns what selects the same once it is rebuilt. */
function rememberSelection(element: Element): (() => void) | undefined {
  const selection = element.isConnected ? getSelection() : null;
  const range = selection?.rangeCount ? selection.getRangeAt(0) : undefined;
  if (!range || range.collapsed || !element.contains(range.commonAncestorContainer)) return;
  const { startOffset, endOffset } = range;
  const text = range.toString();
  const routes = [range.startContainer, range.endContainer].map((node) => routeTo(node, element));
  return () => {
    const [start, end] = routes.map((route) =>
      route.reduce<Node | undefined>((node, index) => node?.childNodes[index], element),
    );
    const length = (node: Node) => (node instanceof Text ? node : node.childNodes).length;
    if (!start || !end || startOffset > length(start) || endOffset > length(end)) return;
    const heir = new Range();
    heir.setStart(start, startOffset);
    heir.setEnd(end, endOffset);
    if (heir.toString() === text) selection?.setBaseAndExtent(start, startOffset, end, endOffset);
  };
}

export function fill(element: Element, ...children: Child[]): void {
  const focused = element.contains(document.activeElement) ? document.activeElement : null;
  const name = focused?.getAttribute("data-focus");
  const reselect = rememberSelection(element);
  element.replaceChildren(...children.filter((child): child is Node | string => Boolean(child)));
  // A new sample rebuilds lists under the user's hands; the selection and the keyboard stay.
  reselect?.();
  if (!name) return;
  const heirs = [...element.querySelectorAll<HTMLElement>("[data-focus]")];
  heirs.find((heir) => heir.dataset.focus === name)?.focus({ preventScroll: true });
}

export function set<Target extends Element>(element: Target, attributes: Attributes): Target {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  return element;
}

export function make<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  className = "",
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const element = document.createElement(tag);
  if (className) element.className = className;
  fill(element, ...children);
  return element;
}

export function button(className: string, onClick: () => void, ...children: Child[]) {
  const element = make("button", className, ...children);
  element.addEventListener("click", onClick);
  return set(element, { type: "button", "data-focus": element.textContent ?? "" });
}

export function labelled<Target extends Element>(element: Target, label: string): Target {
  return set(element, { "aria-label": label, title: label });
}

export function drawing(viewBox: string, className: string, ...paths: Attributes[]): SVGElement {
  const create = (tag: string) => document.createElementNS("http://www.w3.org/2000/svg", tag);
  const svg = set(create("svg"), { viewBox, class: className, "aria-hidden": "true" });
  svg.append(...paths.map((path) => set(create("path"), path)));
  return svg;
}

export function icon(path: string): SVGElement {
  return drawing("0 0 16 16", "icon", { d: path });
}

export function swatch(colour: string | undefined, shape = ""): HTMLElement {
  const element = make("span", `swatch ${shape}`);
  if (colour) element.style.color = colour;
  return element;
}

export function tag(text: string, meaning: string, tone = ""): HTMLElement {
  return set(make("em", `tag ${tone}`, text), { title: meaning });
}

/** A key on one line. A long one loses its middle, since template names differ at their ends. */
export function keyName(key: string): HTMLElement {
  const doubtful = key.endsWith(DOUBTFUL);
  const text = Array.from(printable(doubtful ? key.slice(0, -DOUBTFUL.length) : key, 400));
  const split = text.length > 32 ? text.length - 12 : text.length;
  const head = make("span", "head", text.slice(0, split).join(""));
  const name = make("span", "key", head, make("span", "tail", text.slice(split).join("")));
  if (doubtful) name.append(make("span", "doubt-mark", DOUBTFUL));
  return set(name, { title: printable(key, 1000) });
}

/** A name in full, which wraps after its punctuation sooner than within a word. */
export function fullName(text: string, limit = Infinity): HTMLElement {
  const shown = printable(text, limit);
  const pieces = shown.length > 2000 ? [shown] : shown.split(/(?<=[.:,<[{/])(?=\w)/);
  return make("code", "", ...pieces.flatMap((piece) => [piece, make("wbr")]));
}

/** A row of buttons of which one is pressed. */
export class Choice<Value extends string> {
  readonly element: HTMLElement;
  private shown = "";

  constructor(
    label: string,
    private readonly onChoose: (value: Value) => void,
    className = "choice",
  ) {
    this.element = set(make("div", className), { role: "group", "aria-label": label });
  }

  render(options: readonly (readonly [Value, string])[], chosen: string): void {
    if (this.shown !== JSON.stringify(options)) {
      this.shown = JSON.stringify(options);
      fill(this.element, ...options.map(([id, text]) => button("", () => this.onChoose(id), text)));
    }
    options.forEach(([id], index) => {
      this.element.children[index]?.setAttribute("aria-pressed", String(id === chosen));
    });
  }
}

/** Tells whether any of the values differs from the last call's, so that work can be spared. */
export function watcher(): (...values: unknown[]) => boolean {
  let last: unknown[] | undefined;
  return (...values) => {
    const changed = values.some((value, index) => !last || value !== last[index]);
    last = values;
    return changed;
  };
}
