// The retained tree as an icicle: a box is as wide as what would be freed with it.
import type { Holders, RetainedNode } from "./api";
import { button, fill, make, set, watcher } from "./dom";
import { percent, plural, printable, roughly, size } from "./format";
import { staleness } from "./paths";
import { canRequest, type Actions, type Panel, type Scene } from "./scene";

const LEVELS = 12;
const LEVEL_PIXELS = 32;
const MIN_PIXELS = 4;
const LABEL_PIXELS = 36;

interface Box {
  node: RetainedNode;
  branch: string[];
  level: number;
  /** As shares of the width. */
  left: number;
  width: number;
}

/** The nodes along a branch, as far as this tree still has them. */
function follow(tree: RetainedNode, branch: readonly string[]): RetainedNode[] {
  const nodes = [tree];
  for (const name of branch) {
    const child = nodes.at(-1)?.children?.find((node) => node.name === name);
    if (!child) break;
    nodes.push(child);
  }
  return nodes;
}

function layOut(box: Box, narrowest: number): Box[] {
  let { left } = box;
  const children = box.level + 1 < LEVELS ? [...(box.node.children ?? [])] : [];
  const below = children
    .sort((a, b) => b.retained - a.retained)
    .flatMap((node) => {
      const width = (box.width * node.retained) / (box.node.retained || 1);
      const child = { node, branch: [...box.branch, node.name], level: box.level + 1, left, width };
      left += width;
      return width < narrowest ? [] : layOut(child, narrowest);
    });
  return [box, ...below];
}

/** Below a key, a gap is its objects' own size. Below the top there is no such thing. */
function smallRoots(tree: RetainedNode, boxes: Box[]): HTMLElement | null {
  const drawn = boxes.filter(({ level }) => level === 1).reduce((sum, box) => sum + box.width, 0);
  if (boxes[0]?.node !== tree || drawn > 0.9 || tree.retained === 0) return null;
  const text = `smaller roots, ${size(tree.retained * (1 - drawn))}`;
  const element = make("p", "small-roots", text);
  element.style.inset = `${LEVEL_PIXELS}px 2px auto ${drawn * 100}%`;
  return element;
}

/** Says if the tree is of another process than the page, or of a heap of another size. */
function warningOf({ run, service, state, at }: Scene, holders: Holders): HTMLElement | null {
  const then = run.samples.find(({ sample }) => sample === holders.sample)?.allocated;
  if (service.about.run.target?.service && holders.pid !== state.process) {
    const which = `This is the tree of the largest process alone, pid ${holders.pid ?? "unknown"}.`;
    return make("p", state.process === null ? "notice" : "notice warn", which);
  }
  return staleness(holders, "the heap", then ?? holders.tree?.retained ?? 0, at?.allocated);
}

export class RetainedTab implements Panel {
  private readonly trail = set(make("nav", "trail"), { "aria-label": "Branch" });
  private readonly icicle = make("div", "icicle");
  private readonly readout = make("p", "footnote readout");
  private readonly warning = make("div", "warning");
  readonly element = make("div", "", this.warning, this.trail, this.icicle, this.readout);
  private readonly changed = watcher();

  constructor(private readonly actions: Actions) {}

  private box(scene: Scene, tree: RetainedNode, box: Box, pixels: number): HTMLElement {
    const { node, branch } = box;
    const { key } = node;
    const name = printable(node.name, 300);
    const open = () =>
      this.actions.change({ branch, ...(key !== undefined && { key, by: "type" }) });
    const element = button("box", open);
    if (box.width * pixels >= LABEL_PIXELS) {
      element.append(make("code", "", name), make("span", "", size(node.retained)));
    }
    const colour = key !== undefined && scene.state.by === "type" && scene.palette.find(key);
    if (colour) element.style.setProperty("--tint", colour);
    element.classList.toggle("root", key === undefined);
    element.style.left = `${box.left * 100}%`;
    element.style.width = `${box.width * 100}%`;
    element.style.top = `${box.level * LEVEL_PIXELS}px`;

    const objects = node.count && key !== undefined ? ` (${plural(node.count, "object")})` : "";
    const share = percent(node.retained / (tree.retained || 1));
    const text = `${name}${objects} retains ${size(node.retained)}, ${share} of all`;
    for (const event of ["pointerenter", "focus"]) {
      element.addEventListener(event, () => (this.readout.textContent = text));
    }
    return set(element, { "aria-label": text, title: text, "data-focus": JSON.stringify(branch) });
  }

  private renderNothing(scene: Scene): void {
    const ask =
      canRequest(scene) && button("action", () => void this.actions.request(""), "Find it now");
    fill(this.trail);
    fill(this.icicle, make("p", "empty", "This run has no retained tree.", ask));
    this.readout.textContent = "";
  }

  render(scene: Scene): void {
    const { holders } = scene.run;
    const pixels = this.icicle.clientWidth;
    const { branch, by } = scene.state;
    fill(this.warning, holders?.tree && warningOf(scene, holders));
    if (!this.changed(holders?.sample, holders?.seconds, branch, by, pixels, canRequest(scene)))
      return;
    const tree = holders?.tree;
    if (!tree) return this.renderNothing(scene);

    const nodes = follow(tree, branch);
    const names = nodes.slice(1).map((node) => node.name);
    const crumbs = nodes.map((node, depth) => {
      const back = () => this.actions.change({ branch: names.slice(0, depth) });
      return button("link", back, depth === 0 ? "All roots" : printable(node.name, 40));
    });
    fill(this.trail, ...crumbs);
    const top = { node: nodes.at(-1) ?? tree, branch: names, level: 0, left: 0, width: 1 };
    const boxes = layOut(top, MIN_PIXELS / pixels);
    this.icicle.style.height = `${Math.max(...boxes.map(({ level }) => level + 1)) * LEVEL_PIXELS}px`;
    fill(
      this.icicle,
      ...boxes.map((box) => this.box(scene, tree, box, pixels)),
      smallRoots(tree, boxes),
    );
    this.readout.textContent =
      `As of sample ${holders.sample}, at ${roughly(holders.seconds)}. ` +
      (holders.partial ? "That sample is partial. " : "") +
      "Each box is as wide as what would be freed with it. Click one to look closer.";
  }
}
