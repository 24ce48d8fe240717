import type { KubeObject } from '../../core/types.ts';
import type { ChartRender, ChartState } from '../../store/charts.ts';
import type { InventoryEntry } from '../../store/inventory.ts';

/** What the cluster remembers of an app's charts. */
export interface ChartHistory {
  states: readonly ChartState[];
  /** For an app that was installed before charts were recorded: whether its files are still those of that deploy. */
  isUnchangedSinceUnrecorded?: () => Promise<boolean>;
  inventory: () => ReadonlyMap<string, InventoryEntry>;
  /** The newest release's renders and objects. Undefined if there is none that may be used. */
  lastRelease: () => Promise<{ renders: ChartRender[]; bodies: Map<string, KubeObject> } | undefined>;
  /** Run Helm even if no input has changed. */
  rerender?: boolean;
  /** Takes each chart's render, for the next release to store. */
  remember: (render: ChartRender) => void;
}
