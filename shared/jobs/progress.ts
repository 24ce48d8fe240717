import type { Progress } from '../ops/types.ts';
import { notice, waitingReport } from '../report/check/deploy.ts';
import type { Report } from '../report/report.ts';

/** A wait that lasts this long is worth one more write, to say what it is for. */
const SLOW_MS = 15_000;
/** A git host limits writes, so alarms that come close together share one. */
const ALARMS_EVERY_MS = 2000;

/** Shows on a check what its run waits for: each app's crash or pull failure at once, and any other wait once it is slow. */
export class ProgressOnCheck {
  readonly #show: (report: Report) => Promise<void>;
  readonly #alarms = new Map<string, Progress>();
  readonly #timers: NodeJS.Timeout[];
  #latest: Progress | undefined;
  #hasNews = false;
  #writing: Promise<void> = Promise.resolve();

  constructor(show: (report: Report) => Promise<void>, saysIfSlow: boolean) {
    this.#show = show;
    this.#timers = [setInterval(() => this.#showAlarms(), ALARMS_EVERY_MS)];
    if (saysIfSlow) this.#timers.push(setTimeout(() => this.#showWait(), SLOW_MS));
  }

  /** The last alarm of each app that has had one. */
  get alarms(): Progress[] {
    return [...this.#alarms.values()];
  }

  note(progress: Progress): void {
    this.#latest = progress;
    if (!progress.alarm) return;
    this.#hasNews ||= !this.#alarms.has(progress.app);
    this.#alarms.set(progress.app, progress);
  }

  /** Reports are written in order, and the work does not wait for them. */
  show(report: Report): void {
    this.#writing = this.#writing.then(() => this.#show(report));
  }

  /** Ends once nothing more is being written. */
  stop(): Promise<void> {
    this.#timers.forEach(clearTimeout);
    return this.#writing;
  }

  #showAlarms(): void {
    if (this.#hasNews) this.show(waitingReport(this.alarms));
    this.#hasNews = false;
  }

  #showWait(): void {
    if (this.#latest && this.#alarms.size === 0)
      this.show(notice(undefined, 'Deploying', `${this.#latest.app}: ${this.#latest.message}`));
  }
}
