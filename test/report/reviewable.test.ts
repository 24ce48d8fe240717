// What a reviewer sees of a plan and of a deploy, in the check and in the terminal.
import { inBrief } from '../../shared/core/images.ts';
import { refOf } from '../../shared/core/ref.ts';
import { describeCreations } from '../../shared/plan/describe-creations.ts';
import { deployReport } from '../../shared/report/check/deploy.ts';
import { planReport } from '../../shared/report/check/plan.ts';
import { fieldLines } from '../../shared/report/fields.ts';
import { planLines, resultLines } from '../../shared/report/text.ts';
import { configMap, deployment, secret } from '../support/objects.ts';
import { Stage } from '../support/stage.ts';

const facts = { cluster: 'prod', durationMs: 1, public: false };
const source = (apps) => ({ apps, problems: [], warnings: [] });
const textOf = ({ title, summary, details }) => [title, summary, details].join('\n');
const viewsOfPlan = (...apps) => [
  textOf(planReport(source(apps), facts)),
  planLines(apps, { showCreated: true }).join('\n'),
];
const viewsOfDeploy = (app) => [
  textOf(deployReport({ ...source([app]), verdict: 'succeeded' }, facts)),
  resultLines(app, { showCreated: true }).join('\n'),
];
const generated = (generator, literals) => ({
  'kustomization.yaml': JSON.stringify({ [generator]: [{ name: 'web', literals }] }),
});

describe('a generated object under a new hash', () => {
  test("is one change, with its values' diff, in the plan and in the deploy", async () => {
    const stage = new Stage();
    await stage.deployed(generated('configMapGenerator', ['HOST=db-a', 'PORT=5432']));
    const [old] = (await stage.list('ConfigMap')).filter(({ data }) => data.HOST);
    await stage.patch('ConfigMap', old.metadata.name, { metadata: { annotations: { seen: 'by-another' } } });
    const next = generated('configMapGenerator', ['HOST=db-b', 'PORT=5432']);
    const plan = await stage.plan(next);
    for (const view of [...viewsOfPlan(plan), ...viewsOfDeploy(await stage.deployed(next))]) {
      expect(view).toMatch(/- data.HOST: db-a\n *\+ data.HOST: db-b/);
      expect(view).toMatch(/1 (to update|updated)/);
      expect(view).toContain(`takes the place of ${old.metadata.name}`);
      expect(view).not.toMatch(/prune[d :|]*\W*ConfigMap|to prune|pruned|delete|create|PORT|metadata/);
    }
    expect(textOf(planReport(source([plan]), { ...facts, public: true }))).not.toContain('db-a');
  });

  test('shows only the keys of a Secret, and a review does not say which values are the same', async () => {
    const stage = new Stage();
    await stage.deployed(generated('secretGenerator', ['SAME=s-one', 'EDITED=s-two', 'GONE=s-three']));
    const next = generated('secretGenerator', ['SAME=s-one', 'EDITED=s-four', 'NEW=s-five']);
    const fieldsOf = ({ changes }) => fieldLines(changes.flatMap(({ fields = [] }) => fields)).sort();
    const plan = await stage.plan(next);
    const review = await stage.plan(next, { review: { changedFiles: ['kustomization.yaml'] } });
    const keys = ['+ data.NEW: (hidden)', '- data.GONE: (hidden)'];
    expect(fieldsOf(plan)).toEqual([...keys, '+ data.EDITED: (hidden)', '- data.EDITED: (hidden)'].sort());
    expect(fieldsOf(review)).toEqual([
      '  data.EDITED: (not compared)',
      '  data.SAME: (not compared)',
      ...keys,
    ]);
    expect(JSON.stringify([plan, review])).not.toMatch(/s-(one|two|three|four|five)|cy1/);
  });

  test('is not confused with objects whose names only look alike', async () => {
    const stage = new Stage();
    await stage.deployed([configMap('report-20270101'), configMap('web-blue')]);
    const plan = await stage.plan([configMap('report-20270102'), configMap('web-green')]);
    for (const view of viewsOfPlan(plan)) expect(view).toMatch(/2 to prune/);
  });
});

describe("a created object's content", () => {
  test('can be opened, without any secret value', async () => {
    const stage = new Stage();
    const objects = [
      configMap('a', { url: 'db://hunter2-hunter2@db', mode: 'fast' }),
      secret('s', { pass: 'hunter2-hunter2' }),
    ];
    const plan = await stage.plan(objects);
    for (const view of [...viewsOfPlan(plan), ...viewsOfDeploy(await stage.deployed(objects))]) {
      expect(view).toMatch(/mode: fast[^]*pass: \(hidden\)|pass: \(hidden\)[^]*mode: fast/);
      expect(view).not.toMatch(/hunter2|aHVudGVy|pilotboat\.dev/);
    }
    expect(viewsOfPlan(plan)[0]).toContain('<details><summary>create <code>ConfigMap');
    expect(planLines([plan]).join('\n')).not.toContain('mode: fast');
  });

  test('is left out if a value in it came from a Secret', async () => {
    const change = { action: 'create' };
    const body = configMap('a');
    await describeCreations({}, [{ change, desired: { body, ref: refOf(body), sensitive: true } }], []);
    expect(change).toEqual({ action: 'create' });
  });

  test('is bounded, and the check says how much is left out', async () => {
    const large = Array.from({ length: 5 }, (_, n) => configMap(`c${n}`, { text: 'x'.repeat(25_000) }));
    const plan = await new Stage().plan(large);
    expect(plan.changes.filter(({ content }) => content)).toHaveLength(2);
    expect(viewsOfPlan(plan)[0]).toContain('3 more created objects');
  });
});

describe('a multi-line value', () => {
  const lines = (length, line) => `${Array.from({ length }, (_, n) => line(n + 1)).join('\n')}\n`;

  test('shows each part that changed, and not what lies between', () => {
    const [from, to] = [lines(40, String), lines(40, (n) => (n === 2 || n === 30 ? 'new' : n))];
    expect(
      fieldLines([{ path: 'data.x', from, to }])
        .join('|')
        .replace(/ +/g, ' '),
    ).toBe(' data.x:| 1|- 2|+ new| 3| 4|@@ line 28 @@| 28| 29|- 30|+ new| 31| 32');
  });

  test('is shown by line when it is added, or is an item of a list', () => {
    expect(fieldLines([{ path: 'x', to: 'a\nb\n' }])).toEqual(['+ x:', '+   a', '+   b']);
    const changed = fieldLines([{ path: 'args', from: ['-c', 'a\nb\n'], to: ['-c', 'a\nc\n'] }]);
    expect(changed.filter((line) => /^[-+]/.test(line))).toEqual(['-     b', '+     c']);
  });

  test('takes bounded time and room, however much differs', () => {
    const field = { path: 'x', from: lines(50_000, (n) => `a${n}`), to: lines(50_000, (n) => `b${n}`) };
    const started = Date.now();
    const shown = fieldLines([field]);
    expect(Date.now() - started).toBeLessThan(10_000);
    expect([shown.length, shown.at(-1)]).toEqual([1002, expect.stringContaining('99,000 more lines')]);
  });
});

describe('many apps', () => {
  const update = (name, field) => ({
    ...{ app: name, unchanged: 0, hooks: [], refusals: [], warnings: [] },
    changes: [
      {
        action: 'update',
        object: { group: 'apps', kind: 'Deployment', namespace: name, name },
        fields: [field],
      },
    ],
  });
  const container = (name) => `spec.template.spec.containers[name=${name}]`;

  test('show the same change once, after the images', () => {
    const names = Array.from({ length: 30 }, (_, n) => `svc${n}`);
    const apps = [
      ...names.map((name) =>
        update(name, { path: `${container(name)}.resources.limits.memory`, from: '1Gi', to: '2Gi' }),
      ),
      update('odd', { path: `${container('odd')}.resources.limits.memory`, from: '1Gi', to: '3Gi' }),
      update('web', { path: `${container('web')}.image`, from: 'web:1', to: 'web:2' }),
    ];
    for (const view of viewsOfPlan(...apps)) {
      expect([view.match(/2Gi/g).length, view.match(/3Gi/g).length]).toEqual([1, 1]);
      expect(view).toMatch(
        /web:1`? → `?web:2`? in `?Deployment web\/web[^]*30 Deployment objects in 30 apps/,
      );
      for (const name of names) expect(view).toContain(`Deployment ${name}/${name}`);
    }
  });

  test('do not call hidden values the same', () => {
    const field = { path: 'spec.x', from: '(hidden)', to: '(hidden)', hidden: true };
    for (const view of viewsOfPlan(update('a', field), update('b', field)))
      expect(view).not.toMatch(/same in/);
  });
});

test("a deploy's images come first, and outlast a continuation", async () => {
  const stage = new Stage();
  await stage.deployed([deployment('web', { image: 'example/web:1' })]);
  const result = await stage.deployed([deployment('web', { image: 'example/web:2' })]);
  for (const changes of [result.changes, result.changes.map(inBrief)]) {
    const [check, terminal] = viewsOfDeploy({ ...result, changes });
    expect(check).toMatch(/^[^#]*### Images\n\n- `example\/web:1` → `example\/web:2`/);
    expect(terminal).toMatch(/^image example\/web:1 → example\/web:2/);
  }
});
