import type { ChartState } from './charts.ts';
import type { RecordState } from './types.ts';

// Every change to the charts in an app's record. Each is a pure function, as in transitions.ts.

/** The charts of a release that is about to be written. Those that it drops are remembered until it succeeds. */
export function startCharts(state: RecordState, charts: ChartState[]): RecordState {
  return { ...state, charts: [...charts, ...missingFrom(charts, state.charts)] };
}

export function finishCharts(state: RecordState, charts: ChartState[]): RecordState {
  return { ...state, charts: charts.map((chart) => ({ ...chart, installed: true })) };
}

/** A rollback brings back charts that were dropped since. It never turns a revision back. */
export function restoreCharts(state: RecordState, charts: ChartState[]): RecordState {
  if (!state.charts) return state;
  const back = missingFrom(state.charts, charts).map((chart): ChartState => ({ ...chart, installed: true }));
  return { ...state, charts: [...state.charts, ...back] };
}

function missingFrom(known: readonly ChartState[], charts: readonly ChartState[] = []): ChartState[] {
  return charts.filter(
    (one) => !known.some(({ release, name }) => release === one.release && name === one.name),
  );
}
