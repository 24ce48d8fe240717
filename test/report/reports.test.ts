import type { Change } from '../../shared/core/changes.ts';
import type { AppResult, SourceResult } from '../../shared/core/result.ts';
import { toRemember, withEarlierResults } from '../../shared/jobs/earlier-results.ts';
import type { AppDrift } from '../../shared/ops/drift/types.ts';
import { deployReport } from '../../shared/report/check/deploy.ts';
import { driftReport } from '../../shared/report/check/drift.ts';
import { planReport } from '../../shared/report/check/plan.ts';

const facts = { cluster: 'prod', durationMs: 1200, public: false };
const ref = (kind: string, name: string) => ({ group: '', kind, namespace: 'shop', name });
const image: Change = {
  action: 'update',
  object: ref('Deployment', 'web'),
  fields: [{ path: 'spec.image', from: 'live-value', to: 'git-value' }],
};
const app = (name: string, more: Partial<AppResult> = {}): AppResult => ({
  ...{ app: name, outcome: 'healthy', release: 2, changes: [], unchanged: 3, undone: [] },
  ...{ problems: [], warnings: [], notes: [], timings: {}, ...more },
});
const result = (verdict: SourceResult['verdict'], apps: AppResult[]) => ({
  verdict,
  apps,
  problems: [],
  warnings: [],
});

test('a green deploy gives the verdict first, then what changed and how long it took', () => {
  const report = deployReport(
    result('succeeded', [app('shop', { changes: [image], timings: { apply: 40 } })]),
    facts,
  );
  expect(report).toMatchObject({ conclusion: 'success', title: 'Deployed: 1 updated' });
  expect(report.summary.split('\n')[0]).toMatch(/healthy.*1\.2 s/);
  expect(report.summary).toMatch(/\| updated \| `Deployment shop\/web` \|/);
  expect(report.details).toContain('apply 40 ms');
  expect(report.details).toContain('- spec.image: live-value\n+ spec.image: git-value');
});

test('a red deploy names object, step, cause and remedy, and marks the line', () => {
  const origin = { file: 'web.yaml', line: 12 };
  const problem = {
    step: 'wait' as const,
    object: image.object,
    origin,
    cause: 'no image',
    remedy: 'Push it.',
  };
  const report = deployReport(
    result('failed', [app('shop', { outcome: 'unhealthy', problems: [problem] })]),
    facts,
  );
  expect(report).toMatchObject({ conclusion: 'failure', title: 'Failed: Deployment shop/web: no image' });
  expect(report.summary).toMatch(/Deployment shop\/web.*web.yaml:12.*wait[^]*no image[^]*Push it/);
  expect(report.remarks).toMatchObject([{ file: 'web.yaml', line: 12, severity: 'error' }]);
});

test('a held app makes the check neutral, and says who held it', () => {
  const held = app('shop', { outcome: 'held', notes: ['Suspended by @ana'] });
  const report = deployReport(result('held', [app('db'), held]), facts);
  expect(report.conclusion).toBe('neutral');
  expect(report.summary).toContain('Suspended by `@ana`');
  expect(report.title).toMatch(/Suspended by @\u200bana/);
});

test('among many apps, those with nothing to say are only counted', () => {
  const apps = Array.from({ length: 1000 }, (_, n) => app(`app-${n}`, { changes: n === 700 ? [image] : [] }));
  const { summary } = deployReport(result('succeeded', apps), facts);
  expect(summary.match(/app-\d+/g)).toEqual(['app-700', 'app-700']);
  expect(summary).toContain('999 apps');
});

test('a plan puts the destructive steps first', () => {
  const changes: Change[] = [
    { action: 'create', object: ref('ConfigMap', 'new') },
    image,
    { action: 'replace', object: ref('Job', 'seed') },
    { action: 'prune', object: ref('Service', 'old') },
  ];
  const apps = [{ app: 'shop', changes, unchanged: 0, hooks: [], refusals: [], warnings: [] }];
  const report = planReport({ apps, problems: [], warnings: [] }, facts);
  expect(report.title).toBe('Plan: 1 to prune, 1 to replace, 1 to update, 1 to create');
  expect(report.summary.match(/shop\/\w+/g)).toEqual(['shop/old', 'shop/seed', 'shop/web', 'shop/new']);
});

test("a public repository's checks show paths, and no value from the cluster", () => {
  const fields = [{ path: 'spec.image', wanted: 'git-value', found: 'live-value', manager: 'kubectl-set' }];
  const objects = [{ object: image.object, state: 'changed' as const, fields }];
  const drift: AppDrift[] = [{ app: 'shop', outcome: 'drifted', objects, unhealthy: [], problems: [] }];
  const reports = (isPublic: boolean) =>
    [
      driftReport(drift, { ...facts, public: isPublic }),
      deployReport(result('succeeded', [app('shop', { changes: [image] })]), { ...facts, public: isPublic }),
    ].map((report) => JSON.stringify(report));
  for (const report of reports(false)) expect(report).toContain('live-value');
  for (const report of reports(true)) {
    expect(report).toContain('spec.image');
    expect(report).not.toContain('live-value');
  }
});

test('the last slice reports what the earlier ones did', () => {
  const first = [app('db', { changes: [image] }), app('shop', { outcome: 'pending' }), app('mail')];
  const last = [app('db'), app('shop', { changes: [image, image] }), app('mail', { outcome: 'held' })];
  const { apps } = withEarlierResults(result('held', last), toRemember(first));
  expect(apps.map(({ outcome, changes }) => `${outcome} ${changes.length}`)).toEqual([
    'healthy 1',
    'healthy 2',
    'held 0',
  ]);
});

test('what is carried between continuations stays small', () => {
  const large = { ...image, fields: [{ path: 'data.x', to: 'x'.repeat(10_000) }] };
  const carried = toRemember(
    Array.from({ length: 1000 }, (_, n) => app(`app-${n}`, { changes: [large, large] })),
  );
  expect(carried.flatMap(({ changes }) => changes)).toHaveLength(2000);
  expect(JSON.stringify(carried).length).toBeLessThan(600_000);
});
