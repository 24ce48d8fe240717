// The long set of fault runs. See docs/testing.md.
import { setTimeout as sleep } from 'node:timers/promises';
import { Command } from 'commander';
import pLimit from 'p-limit';
import setUp from '../support/global-setup.ts';
import tearDown from '../support/global-teardown.ts';
import { killedRun, slicedRun, weatheredRun } from './runs.ts';
import { installWebhook } from './safety/admission.ts';
import { drawSequence, playAndShrink, playSequence } from './safety/sequence.ts';
import { SCENARIOS } from './scenarios.ts';
import { randomSequence } from './sequence.ts';
import { installRefusal } from './trial.ts';

const { runs, seed, only, jobs, shrink } = new Command('npm run faults --')
  .option('--runs <count>', 'how many seeds follow the kills', Number, 300)
  .option('--seed <number>', 'the seed of the first of them', Number, 1)
  .option(
    '--only <name>',
    'one run or one group, such as kill/undo/4/after, kill/undo, weather, safety or sequence/9',
  )
  .option('--jobs <count>', 'how many run at once', Number, 4)
  .option('--shrink', 'cut a safety sequence that fails down to the steps that matter')
  .parse()
  .opts();

const STALLED_AFTER_MS = shrink ? 900_000 : 180_000;
const limit = pLimit(jobs);
const passed: string[] = [];
const failed: string[] = [];
let mishaps = 0;

const isPicked = (name: string) => !only || `${name}/`.startsWith(`${only}/`) || only.startsWith(`${name}/`);

async function stalled(): Promise<never> {
  await sleep(STALLED_AFTER_MS);
  throw new Error('it did not end');
}

/** Gives false if the run does. */
async function attempt(name: string, run: () => Promise<unknown>): Promise<boolean> {
  try {
    if ((await limit(() => Promise.race([run(), stalled()]))) === false) return false;
    passed.push(name);
    console.log(`ok ${name}`);
  } catch (error) {
    failed.push(name);
    console.log(`FAILED ${name}\n${error.cause ? `${error.message}\n` : ''}${(error.cause ?? error).stack}`);
  }
  return true;
}

/** No scenario has this many writes, so it bounds the search only when every run of one fails. */
const MOST_WRITES = 30;

async function killAtEveryWrite(scenario: string, when: 'before' | 'after') {
  for (let nth = 1; nth <= MOST_WRITES; nth++) {
    const name = `kill/${scenario}/${nth}/${when}`;
    if (isPicked(name) && !(await attempt(name, () => killedRun(scenario, nth, when)))) return;
  }
}

function seededRun(seed: number) {
  const [name, run] =
    seed % 3 === 0
      ? [`sequence/${seed}`, () => randomSequence(seed)]
      : [`weather/${seed}`, () => weatheredRun(seed).then((happened) => void (mishaps += happened.length))];
  return isPicked(name) && attempt(name, run);
}

function safetyRun(seed: number) {
  const name = `safety/${seed}`;
  const play = shrink ? playAndShrink : playSequence;
  return isPicked(name) && attempt(name, async () => play(await drawSequence(seed)));
}

const started = Date.now();
await setUp();
try {
  await installRefusal();
  await Promise.all(
    Object.keys(SCENARIOS).flatMap((name) => [
      killAtEveryWrite(name, 'before'),
      killAtEveryWrite(name, 'after'),
    ]),
  );
  const sliced = Object.keys(SCENARIOS).filter((name) => isPicked(`continuations/${name}`));
  await Promise.all(sliced.map((name) => attempt(`continuations/${name}`, () => slicedRun(name))));
  const seeds = Array.from({ length: runs }, (_, index) => seed + index);
  await Promise.all(seeds.map(seededRun));
  const removeWebhook = await installWebhook();
  await Promise.all(seeds.map(safetyRun));
  await removeWebhook();
} finally {
  await tearDown();
}

for (const [group, names] of Map.groupBy(passed, (name) => name.split('/')[0]))
  console.log(`${group}: ${names.length} converged`);
console.log(
  `${failed.length} failed, ${mishaps} mishaps were injected, and it took ${Math.round((Date.now() - started) / 1000)} s`,
);
for (const name of failed) {
  const seeded = /^(kill|continuations)/.test(name) ? '' : ` --seed ${name.split('/')[1]} --runs 1`;
  console.log(`Replay: npm run faults -- --only ${name}${seeded}`);
}
process.exit(failed.length > 0 || passed.length === 0 ? 1 : 0);
