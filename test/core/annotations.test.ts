import * as fc from 'fast-check';
import { annotationProblems, traitsOf } from '../../shared/core/annotations.ts';
import { configMap, refusal, render, SEED } from '../render/support.ts';

const ARGO = 'argocd.argoproj.io/';
const FLUX = 'kustomize.toolkit.fluxcd.io/';
const marked = (annotations, labels) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name: 'a', annotations, labels },
});
const problemsOf = (...marks) =>
  annotationProblems({ body: marked(...marks), origin: { file: 'a.yaml', line: 1 } });
const hook = (runs, rest) => ({ hook: { runs, deleteOnSuccess: false, deleteOnFailure: false, ...rest } });
const kept = (mark) => ({ keepOnPrune: mark, keepOnDelete: mark });

test.each([
  [{ 'pilotboat.dev/wave': '-2', [`${ARGO}sync-wave`]: '5' }, { wave: -2 }],
  [{ 'pilotboat.dev/hook': 'before, post-deploy' }, hook([{ phase: 'pre' }, { phase: 'post' }])],
  [{ 'pilotboat.dev/replace': 'true' }, { replace: 'immutable' }],
  [{ 'pilotboat.dev/prune': 'true' }, { disposable: true }],
  [{ 'pilotboat.dev/prune': 'false' }, kept('pilotboat.dev/prune: false')],
  [{ 'pilotboat.dev/shared': 'true' }, { shared: true }],
  [{ [`${ARGO}sync-wave`]: '3' }, { wave: 3 }],
  [
    { [`${ARGO}hook`]: 'Sync,SyncFail', [`${ARGO}hook-delete-policy`]: 'HookSucceeded' },
    hook([{ phase: 'sync' }, { phase: 'fail' }], { deleteOnSuccess: true }),
  ],
  [
    { [`${ARGO}hook`]: 'PreDelete,PostDelete', 'helm.sh/hook': 'pre-install' },
    hook([{ phase: 'pre-delete' }, { phase: 'post-delete' }]),
  ],
  [{ [`${ARGO}hook`]: 'Skip' }, { writes: 'never' }],
  [
    { [`${ARGO}hook`]: 'Skip', 'helm.sh/hook': 'pre-install' },
    { writes: 'never', omit: true },
  ],
  [{ [`${ARGO}sync-options`]: 'Prune=confirm' }, { keepOnPrune: `${ARGO}sync-options: Prune=confirm` }],
  [{ [`${ARGO}sync-options`]: 'Delete=false' }, { keepOnDelete: `${ARGO}sync-options: Delete=false` }],
  [{ [`${ARGO}sync-options`]: 'Force=true, Replace=true,ServerSideApply=true' }, { replace: 'always' }],
  [
    {
      'helm.sh/hook': 'pre-install,post-upgrade',
      'helm.sh/hook-weight': '-5',
      'helm.sh/hook-delete-policy': 'before-hook-creation,hook-failed',
    },
    {
      wave: -5,
      ...hook(
        [
          { phase: 'pre', when: 'install' },
          { phase: 'post', when: 'upgrade' },
        ],
        { deleteOnFailure: true },
      ),
    },
  ],
  [{ 'helm.sh/hook-weight': '5', 'helm.sh/hook': 'crd-install' }, {}],
  [{ 'helm.sh/hook': 'test' }, { omit: true }],
  [{ 'helm.sh/resource-policy': 'keep' }, kept('helm.sh/resource-policy: keep')],
  [{ 'config.kubernetes.io/local-config': 'true' }, { omit: true }],
  [{ 'config.kubernetes.io/local-config': 'false' }, {}],
  [
    { 'config.kubernetes.io/depends-on': '/namespaces/a/Secret/b, rbac.authorization.k8s.io/ClusterRole/c' },
    {
      dependsOn: [
        { group: '', kind: 'Secret', namespace: 'a', name: 'b' },
        { group: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: 'c' },
      ],
    },
  ],
])('%j is translated', (annotations, traits) => {
  expect(traitsOf(marked(annotations))).toEqual({ wave: 0, ...traits });
  expect(problemsOf(annotations)).toEqual({ errors: [], warnings: [] });
});

test.each([
  ['prune', 'Disabled', kept(`${FLUX}prune: Disabled`)],
  ['reconcile', 'DISABLED', { writes: 'never' }],
  ['ssa', 'ifnotpresent', { writes: 'create-only' }],
  ['ssa', 'Ignore', { writes: 'never' }],
  ['force', 'Enabled', { replace: 'immutable' }],
])("Flux's %s: %s works as a label and as an annotation", (key, value, traits) => {
  const marks = { [FLUX + key]: value };
  expect([traitsOf(marked(marks)), traitsOf(marked(undefined, marks))]).toEqual([
    { wave: 0, ...traits },
    { wave: 0, ...traits },
  ]);
});

test.each([
  ['errors', 'pilotboat.dev/wave', 'first'],
  ['errors', 'pilotboat.dev/hook', 'during'],
  ['errors', 'pilotboat.dev/hook', ''],
  ['errors', 'pilotboat.dev/prune', 'no'],
  ['errors', 'pilotboat.dev/prune', 'true,false'],
  ['errors', `${ARGO}hook`, 'PreSynk'],
  ['errors', 'config.kubernetes.io/depends-on', 'web'],
  ['errors', 'config.kubernetes.io/apply-time-mutation', '[]'],
  ['errors', 'pilotboat.dev/waves', '1'],
  ['errors', 'pilotboat.io/prune', 'false'],
  ['errors', 'pilotboat.dev/decrypt', 'no'],
  ['errors', 'helm.sh/resource-policy', 'kepp'],
  ['errors', 'helm.sh/resource-polcy', 'keep'],
  ['errors', 'helm.sh/hook', 'pre-instal'],
  ['errors', 'helm.sh/hook-weight', 'first'],
  ['errors', `${ARGO}sync-options`, 'Prune=flase'],
  ['errors', `${ARGO}sync-options`, 'Validate=true,Delete:false'],
  ['errors', `${ARGO}sync-option`, 'Prune=false'],
  ['errors', `${FLUX}prune`, 'disable'],
  ['errors', 'cli-utils.sigs.k8s.io/on-remove', 'kept'],
  ['errors', 'client.lifecycle.config.k8s.io/deletion', 'detatch'],
  ['errors', 'kapp.k14s.io/delete-strategy', 'orphaned'],
  ['errors', 'kapp.k14s.io/update-strategy', 'skip'],
  ['errors', 'config.kubernetes.io/local-config', 'flase'],
  ['warnings', `${ARGO}sync-options`, 'CreateNamespace=true'],
  ['warnings', `${ARGO}sync-options`, 'Validate=false'],
  ['warnings', `${ARGO}sync-options`, 'Replace=true'],
  ['warnings', `${ARGO}compare-options`, 'IgnoreExtraneous'],
  ['warnings', 'helm.sh/hook', 'pre-rollback'],
  ['warnings', 'kapp.k14s.io/change-rule', 'upsert after x'],
])('is reported among the %s: %s: %j', (severity, key, value) => {
  expect(problemsOf({ [key]: value })).toEqual({
    errors: [],
    warnings: [],
    [severity]: [expect.objectContaining({ cause: expect.stringContaining(key) })],
  });
});

test('a bad mark fails the render at its own line, and a hook may use generateName', async () => {
  expect(
    await refusal(render({ 'a.yaml': configMap('a', '  annotations:\n    pilotboat.dev/wave: "1.5"\n') })),
  ).toEqual(['a.yaml:6: ConfigMap a: read: pilotboat.dev/wave: "1.5" is not a whole number']);
  const job = `apiVersion: batch/v1\nkind: Job\nmetadata: {generateName: a-, annotations: {${ARGO}hook: PreSync}}\n`;
  expect((await render({ 'a.yaml': job })).manifests[0].body.metadata.name).toBe('');
});

test('whatever a live object says, it has traits', () => {
  const keys = fc.constantFrom(
    'pilotboat.dev/wave',
    `${ARGO}hook`,
    `${ARGO}sync-options`,
    'helm.sh/hook',
    'config.kubernetes.io/depends-on',
  );
  const values = fc.oneof(fc.string(), fc.constantFrom('constructor', '__proto__', '9'.repeat(400), null));
  fc.assert(
    fc.property(fc.dictionary(keys, values), (marks) =>
      Number.isSafeInteger(traitsOf(marked(marks, marks)).wave),
    ),
    { seed: SEED },
  );
});
