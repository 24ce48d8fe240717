// Compares Pilotboat with Helm on the charts in a folder. See docs/testing.md.
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join, relative, resolve } from 'node:path';
import { Command } from 'commander';
import pLimit from 'p-limit';
import { parseJson } from '../../shared/core/json.ts';
import { nameOf, refOf } from '../../shared/core/ref.ts';
import { Chart, digestOf, findCharts } from './chart.ts';
import { compare, type Verdict } from './compare.ts';
import { inspect, recordHelm, type Recording } from './helm.ts';
import { isPilotboatsOwn, isServersOwn } from './intended.ts';
import { startRig, type Footprint } from './rig.ts';

const program = new Command('npm run compare --')
  .argument('<folder>', 'a chart, or a folder with charts at any depth')
  .option(
    '--only <pattern>',
    'only the charts whose path matches this regular expression',
    (text) => new RegExp(text),
  )
  .option('--jobs <count>', 'how many charts that keep to their namespace run at once', Number, 2)
  .option('--state <folder>', "keep Helm's side and the verdict of each chart here, and reuse Helm's side")
  .option('--resume', 'with --state: do not compare a chart again that has a verdict')
  .option('--failed', 'with --state: compare only the charts that differed, or have no verdict')
  .option('--helm-only', "with --state: record Helm's side, and stop")
  .parse();
const { only, jobs, state, resume, failed, helmOnly } = program.opts();
if (!state && (resume || failed || helmOnly))
  program.error('--resume, --failed and --helm-only need --state');

/** npm runs a script in the package's folder, and says where it was called from. */
const fromCaller = (path: string): string => resolve(process.env.INIT_CWD ?? '.', path);
const folder = fromCaller(program.args[0]);
if (!existsSync(folder)) program.error(`${folder} does not exist`);
const charts = findCharts(folder)
  .map((path) => ({ path, name: relative(folder, path) || basename(path) }))
  .filter(({ name }) => !only || only.test(name));
if (charts.length === 0) program.error(`there is no chart to compare in ${folder}`);

const dir = mkdtempSync(join(tmpdir(), 'pilotboat-compare-'));
process.on('exit', () => rmSync(dir, { recursive: true, force: true, maxRetries: 3 }));
process.on('SIGINT', () => process.exit(130)).on('SIGTERM', () => process.exit(143));
const saved = state ? fromCaller(state) : join(dir, 'state');
mkdirSync(saved, { recursive: true });

interface Saved {
  /** Of the chart's files. What was saved for other files is not used. */
  digest: string;
  helm: Recording;
  verdict?: Verdict;
}

const rig = await startRig(dir);
const verdicts: Verdict[] = [];
/** The comparisons that need the whole cluster, which come last. */
const alone: (() => Promise<void>)[] = [];
/** For each name that a footprint has, the last comparison that uses it. */
const users = new Map<string, Promise<void>>();

async function judge(path: string, name: string): Promise<void> {
  const file = join(saved, `${encodeURIComponent(name)}.json`);
  const digest = digestOf(path);
  const last = existsSync(file) ? parseJson<Saved>(readFileSync(file, 'utf8')) : undefined;
  const { helm: recorded, verdict: before } = last?.digest === digest ? last : ({} as Partial<Saved>);
  if (before && (resume || (failed && before.outcome !== 'different')))
    return report(`${name} (from an earlier run)`, before);
  if (recorded && helmOnly) return;

  const chart = new Chart(path, mkdtempSync(join(dir, 'source-')), recorded?.namespace);
  const inspection = recorded ? undefined : await inspect(rig, chart);
  const { footprint, leftOut } = recorded ?? inspection;
  const comparison = async (): Promise<void> => {
    await rig.addNamespace(chart.namespace);
    const helm = recorded ?? (await recordHelm(rig, chart, inspection));
    const verdict = helmOnly && !helm.leftOut ? undefined : await compare(rig, chart, helm);
    writeFileSync(file, JSON.stringify({ digest, helm, verdict } satisfies Saved));
    rmSync(chart.root, { recursive: true });
    report(name, verdict);
  };
  if (leftOut) await comparison();
  else if (footprint) await afterOthersIn(footprint, comparison);
  else alone.push(() => comparison().catch(notCompared(name)));
}

function afterOthersIn(
  { release, namespace, roles }: Footprint,
  comparison: () => Promise<void>,
): Promise<void> {
  const names = [release, namespace, ...roles];
  const done = Promise.allSettled(names.map((name) => users.get(name))).then(comparison);
  for (const name of names) users.set(name, done);
  return done;
}

const notCompared = (name: string) => (error: Error) =>
  report(name, { outcome: 'different', findings: [`not compared: ${error.stack}`], intended: [] });

function report(name: string, verdict?: Verdict): void {
  console.log(`${verdict?.outcome ?? 'recorded'}: ${name}`);
  if (!verdict) return;
  verdicts.push(verdict);
  for (const finding of verdict.findings) console.log(`  ${finding}`);
  if (verdict.refused) console.log(`  not compared further, because ${verdict.refused}`);
}

try {
  await pLimit(jobs).map(charts, ({ path, name }) => judge(path, name).catch(notCompared(name)));
  const strays = (await rig.snapshot()).objects.filter((one) => !isServersOwn(one) && !isPilotboatsOwn(one));
  const findings = strays.map((object) => nameOf(refOf(object)));
  if (strays.length > 0)
    report('objects that no chart renders', { outcome: 'different', findings, intended: [] });
  await rig.wipe();
  for (const comparison of alone) await comparison();
} finally {
  await rig.stop();
}

const count = (outcome: Verdict['outcome']): number =>
  verdicts.filter((one) => one.outcome === outcome).length;
for (const [name, seen] of Map.groupBy(verdicts.flatMap(({ intended }) => intended).sort(), String))
  console.log(`Intended, in ${seen.length} of the charts: ${name}`);
console.log(`${count('same')} same, ${count('different')} different, ${count('left out')} left out`);
process.exitCode = count('different') > 0 || (count('same') === 0 && !helmOnly) ? 1 : 0;
