// The card with the charts. A further view of the run is a row in its list of tabs.
import { CostTab } from "./cost_tab";
import { Choice, fill, make, set } from "./dom";
import { HeapTab } from "./heap_tab";
import { MemoryTab } from "./memory_tab";
import { MomentBar } from "./moment_bar";
import { PhasePanel } from "./phase_panel";
import { RetainedTab } from "./retained_tab";
import type { Actions, Panel, Scene } from "./scene";
import { SpanPanel } from "./span_panel";

interface Tab {
  id: string;
  label: string;
  /** From top to bottom. Those that draw against time use Timeline and MARGIN, to line up. */
  panels: Panel[];
  controls?: HTMLElement;
}

function createTabs(actions: Actions): [Tab, ...Tab[]] {
  const heap = new HeapTab(actions);
  const moments = new MomentBar(actions);
  return [
    {
      id: "heap",
      label: "Heap",
      panels: [heap, new SpanPanel(actions), moments],
      controls: heap.controls,
    },
    { id: "memory", label: "RSS", panels: [new MemoryTab(actions), moments] },
    { id: "retained", label: "Retained", panels: [new RetainedTab(actions)] },
    { id: "cost", label: "Cost", panels: [new CostTab(actions), moments, new PhasePanel()] },
  ];
}

export class Stage implements Panel {
  private readonly bar = make("div", "bar");
  private readonly body = make("div", "body");
  readonly element = set(make("section", "card stage", this.bar, this.body), {
    "aria-label": "Charts",
  });
  private readonly tabs;
  private readonly choice;
  private shown?: Tab;

  constructor(actions: Actions) {
    this.tabs = createTabs(actions);
    this.choice = new Choice("View", (tab) => actions.change({ tab }), "tabs");
    this.bar.append(this.choice.element);
  }

  private tab({ state }: Scene): Tab {
    return this.tabs.find(({ id }) => id === state.tab) ?? this.tabs[0];
  }

  /** All tabs, so that each still works once the daemon has gone. */
  async load(scene: Scene): Promise<void> {
    const tabs = scene.run.source.served ? this.tabs : [this.tab(scene)];
    for (const panel of tabs.flatMap(({ panels }) => panels)) await panel.load?.(scene);
  }

  render(scene: Scene): void {
    const tab = this.tab(scene);
    this.choice.render(
      this.tabs.map(({ id, label }) => [id, label]),
      tab.id,
    );
    if (tab !== this.shown) {
      this.shown?.controls?.remove();
      if (tab.controls) this.bar.append(tab.controls);
      fill(this.body, ...tab.panels.map((panel) => panel.element));
      this.shown = tab;
    }
    for (const panel of tab.panels) panel.render(scene);
  }

  highlight(key: string | null): void {
    for (const panel of this.shown?.panels ?? []) panel.highlight?.(key);
  }
}
