// The card with the charts. A further view of the run is a row in its list of tabs.
import { CostTab } from "./cost_tab";
import { Choice, fill, make, set } from "./dom";
import { HeapTab } from "./heap_tab";
import { MemoryTab } from "./memory_tab";
import { MomentBar } from "./moment_bar";
import { PhasePanel } from "./phase_panel";
import { ProcessTab } from "./process_tab";
import { RetainedTab } from "./retained_tab";
import type { Actions, Panel, Scene } from "./scene";
import { SpanPanel } from "./span_panel";

interface Tab {
  id: string;
  label: string;
  /** From top to bottom. Those that draw against time use Timeline and MARGIN, to line up. */
  panels: Panel[];
  controls?: HTMLElement;
  offered?(scene: Scene): boolean;
}

function createTabs(actions: Actions): [Tab, ...Tab[]] {
  const heap = new HeapTab(actions);
  const memory = new MemoryTab(actions);
  const moments = new MomentBar(actions);
  return [
    {
      id: "heap",
      label: "Heap",
      panels: [heap, new SpanPanel(actions), moments],
      controls: heap.controls,
    },
    { id: "memory", label: "RSS", panels: [memory, moments], controls: memory.controls },
    {
      id: "processes",
      label: "Processes",
      panels: [new ProcessTab(actions), moments],
      offered: ({ service }) => service.about.run.target?.service === true,
    },
    { id: "retained", label: "Retained", panels: [new RetainedTab(actions)] },
    {
      id: "cost",
      label: "Cost",
      panels: [new CostTab(actions), moments, new PhasePanel()],
      offered: ({ run, service }) => run === service,
    },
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

  render(scene: Scene): void {
    const tabs = this.tabs.filter((candidate) => candidate.offered?.(scene) ?? true);
    const tab = tabs.find(({ id }) => id === scene.state.tab) ?? this.tabs[0];
    this.choice.render(
      tabs.map(({ id, label }) => [id, label]),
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
