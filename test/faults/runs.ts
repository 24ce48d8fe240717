import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { isTransient } from '../../shared/kube/errors.ts';
import { killAt, roll, weather } from './faults.ts';
import { SCENARIOS } from './scenarios.ts';
import { KILLED, Trial } from './trial.ts';

/**
 * Kills a scenario at one write, and runs it again. It gives false if there are fewer writes than that.
 * Dying before one write is much like dying after the last, so one is tried as the CLI and one as a push.
 */
export async function killedRun(scenario: string, nth: number, when: 'before' | 'after'): Promise<boolean> {
  const trial = new Trial({ pushing: when === 'after' });
  const { act, verify } = await SCENARIOS[scenario](trial);
  const killed = (await trial.run(act, killAt(nth, when))) === KILLED;
  if (killed) {
    await trial.check();
    await trial.run(act);
  }
  await verify();
  return killed;
}

/** Runs the scenario that a seed picks through that seed's mishaps, and gives those that happened. */
export async function weatheredRun(seed: number): Promise<string[]> {
  const names = Object.keys(SCENARIOS);
  const scenario = names[seed % names.length];
  const trial = new Trial({ pushing: roll(seed, 'pushing') < 0.5 });
  const { act, verify } = await SCENARIOS[scenario](trial);
  const { fault, happened } = weather(trial.name, seed);
  try {
    await trial.run(act, fault, { http1: roll(seed, 'http1') < 0.25 }).catch(async (error) => {
      // Mishaps in a row can use up a request's retries. The queue then delivers the job again.
      if (!isTransient(error)) throw error;
      happened.push('a second run');
      await trial.check();
      await trial.run(act);
    });
    await verify();
  } catch (error) {
    throw new Error([`${scenario}, after:`, ...happened].join('\n  '), { cause: error });
  }
  return happened;
}

const MOST_SLICES = 300;

/** Runs a scenario as a function with no time would: it pauses at each wait. Gives the number of continuations. */
export async function slicedRun(scenario: string): Promise<number> {
  const trial = new Trial({ pushing: true });
  const { act, verify } = await SCENARIOS[scenario](trial);
  for (let slices = 1; ; slices++) {
    const pause = new AbortController();
    const pausing = (stage) => {
      stage.session.pause = pause.signal;
      return act(stage);
    };
    const onceLocked = ({ path }) => {
      if (path.includes('/configmaps/app.')) pause.abort();
      return false;
    };
    if (await trial.run(pausing, onceLocked)) return verify().then(() => slices);
    assert(slices < MOST_SLICES, 'its continuations make no progress');
    await trial.check();
    await sleep(100);
  }
}
