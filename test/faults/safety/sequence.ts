// Random sequences that look for lost data and for a false "unchanged" or "no drift".
import * as fc from 'fast-check';
import { kill, tagged } from '../sequence.ts';
import { Violation } from './checks.ts';
import type { Setup } from './source.ts';
import { World } from './world.ts';

export interface Sequence {
  setup: Setup;
  steps: object[];
}

const setups = fc.record({
  chart: fc.boolean(),
  token: fc.constantFrom(false, false, true),
  database: fc.constantFrom(true, true, false),
  crd: fc.constantFrom('app', 'operator', 'none', 'none'),
  onUnhealthy: fc.constantFrom('keep', 'rollback'),
  pushing: fc.boolean(),
});

/** Only what can make a difference to this setup is drawn. */
function stepsFor({ chart, database, crd, pushing }: Setup) {
  const edit = fc.constantFrom(
    ...['image', 'image', 'optional', 'optional', 'extra', 'rename web'],
    // The CLI cannot tell a file whose only app was renamed from another file, and refuses.
    pushing ? 'rename app' : 'rename web',
    ...(database
      ? ['scale up', 'scale up', 'scale down', 'scale down', 'whenScaled', 'whenDeleted', 'database']
      : []),
    ...(crd === 'none' ? [] : ['widget', 'move crd', ...Array(4).fill('move crd and widget')]),
  );
  const flaw = fc.constantFrom('rejected', 'unhealthy', ...Array(5).fill(undefined));
  const seldomKill = fc.oneof(kill, fc.constant(undefined));
  const handEdits = [
    { key: 'ConfigMap/settings', patch: { data: { image: 'by hand' } } },
    ...(database ? [{ key: 'StatefulSet/db', patch: { spec: { replicas: 3 } } }] : []),
    ...(chart ? [{ key: 'Secret/db', patch: { stringData: { password: 'rotated by hand' } } }] : []),
    ...(crd === 'none' ? [] : [{ key: 'Widget/w', patch: { spec: { size: 99 } } }]),
  ];
  const step = fc.oneof(
    tagged(12, 'push', { edits: fc.array(edit, { maxLength: 3 }), flaw, kill: seldomKill }),
    tagged(3, 'rollback', { kill: seldomKill }),
    tagged(2, 'heal'),
    tagged(1, 'delete'),
    tagged(3, 'admission'),
    tagged(2, 'restore', {
      keys: fc.subarray(['ConfigMap/settings', 'Deployment/', 'Secret/', 'Widget/'], { minLength: 2 }),
      withManagers: fc.boolean(),
    }),
    tagged(1, 'restore record'),
    { weight: 3, arbitrary: fc.constantFrom(...handEdits.map((one) => ({ kind: 'by hand', ...one }))) },
  );
  const first = tagged(1, 'push', { edits: fc.constant([]), flaw }).arbitrary;
  return fc.tuple(first, ...Array(6).fill(step), fc.constant({ kind: 'push', edits: [] }));
}

export async function drawSequence(seed: number): Promise<Sequence> {
  const sequences = setups.chain((setup) => stepsFor(setup).map((steps) => ({ setup, steps })));
  const [drawn] = await fc.sample(sequences, { seed, numRuns: 1, unbiased: true });
  return drawn;
}

/** Throws at the first step that breaks a rule. It needs `installRefusal` and `installWebhook`. */
export async function playSequence({ setup, steps }: Sequence): Promise<void> {
  const world = new World(setup);
  const log = [`from ${JSON.stringify(setup)}`];
  try {
    for (const step of steps) {
      log.push(JSON.stringify(step));
      await world.take(step);
    }
  } catch (error) {
    throw new Error([`${world.name}, after:`, ...log].join('\n  '), { cause: error });
  } finally {
    await world.end();
  }
}

/** Plays a sequence, and if it breaks a rule, throws for the fewest of its steps that break it the same way. */
export async function playAndShrink({ setup, steps }: Sequence): Promise<void> {
  const failureOf = (some) => playSequence({ setup, steps: some }).catch((error) => error);
  const kindOf = (failure) => failure?.cause instanceof Violation && failure.cause.message.split('\n')[0];
  let failure = await failureOf(steps);
  for (let index = steps.length - 1; index > 0 && kindOf(failure); index--) {
    const fewer = steps.toSpliced(index, 1);
    const again = await failureOf(fewer);
    if (kindOf(again) === kindOf(failure)) [steps, failure] = [fewer, again];
  }
  if (failure) throw failure;
}
