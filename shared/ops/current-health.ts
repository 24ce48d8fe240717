import type { Problem } from '../core/problem.ts';
import { idOf, refOf } from '../core/ref.ts';
import type { Unverified } from '../core/result.ts';
import { Scrubber } from '../core/scrub.ts';
import { unverifiedIn } from '../health/unverified.ts';
import { inventoryOf } from '../store/inventory.ts';
import { currentRelease, readRelease } from '../store/releases.ts';
import type { AppRecord } from '../store/types.ts';
import { learnSecrets } from './prepare.ts';
import type { Session } from './types.ts';

/** The health of an app's current release at this moment. It waits for nothing. */
export async function currentHealth(
  { cluster, system }: Session,
  record: AppRecord,
): Promise<{ problems: Problem[]; unverified: Unverified[] }> {
  const current = currentRelease(record);
  if (!current) return { problems: [], unverified: [] };
  const [release, { waitForHealth }] = await Promise.all([
    readRelease(system, record.app, current),
    import('../health/wait.ts'),
  ]);
  const inventory = inventoryOf(record);
  const subjects = release.manifests.flatMap(({ body, origin }) => {
    const entry = inventory.get(idOf(refOf(body)));
    return !entry || entry.hook || entry.shared || entry.finished ? [] : [{ ref: refOf(body), origin, body }];
  });
  const result = await waitForHealth(cluster, subjects, {
    app: record.app,
    rules: record.settings.health,
    deadline: 0,
  });
  if (result.state !== 'unhealthy') {
    // Hooks and Jobs that deleted themselves cannot be read again, so the record speaks for them.
    const past = unverifiedIn(record.objects.filter(({ hook, finished }) => hook || finished));
    return { problems: [], unverified: result.state === 'healthy' ? [...result.unverified, ...past] : past };
  }
  const scrubber = new Scrubber();
  learnSecrets(scrubber, release);
  return { problems: scrubber.all(result.problems), unverified: [] };
}
