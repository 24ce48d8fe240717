import { existsSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Command } from 'commander';
import { count } from '../../shared/core/numbers.ts';
import { Failure, type Problem } from '../../shared/core/problem.ts';
import { writeYaml } from '../../shared/core/yaml/write.ts';
import { plain, problemLines } from '../../shared/report/terminal.ts';
import { CHART_FILE, KUSTOMIZATION_FILES, leavesOut, mayHoldManifests } from '../../shared/source/layout.ts';
import { openLocal } from '../../shared/source/local.ts';
import { below } from '../../shared/source/paths.ts';
import type { Found } from '../import/candidate.ts';
import { findInCluster, findInFiles } from '../import/find.ts';
import { translate } from '../import/translate.ts';
import { withCommonFlags, type CommonFlags } from '../options.ts';
import { print, say } from '../output.ts';
import { withSession } from '../session.ts';

interface Flags extends CommonFlags {
  out: string;
  force?: boolean;
  repo?: string;
  destination?: string;
}

export function define(command: Command): void {
  withCommonFlags(
    command
      .description('write pilotboat.yaml from Argo CD Applications, and Flux Kustomizations and HelmReleases')
      .argument('[paths...]', 'folders or files that hold them (default: read the cluster)')
      .option('--out <file>', 'where to write it, or - to print it', 'pilotboat.yaml')
      .option('--force', 'overwrite that file')
      .option('--repo <url>', 'take the apps of this repository (default: the one with most)')
      .option('--destination <cluster>', 'take the apps for this cluster (default: the one with most)'),
  ).action(importApps);
}

async function importApps(paths: string[], flags: Flags): Promise<void> {
  const { out, repo, destination } = flags;
  const toFile = out !== '-';
  if (toFile && !flags.force && existsSync(out))
    throw new Failure({
      step: 'read',
      cause: `${out} exists`,
      remedy: 'Pass --force to overwrite it, or --out - to print.',
    });
  const { found, unread } = await find(paths, flags);
  const here = openLocal(dirname(out));
  const root = here.repository ?? dirname(out);
  const hasNestedFiles = (path: string): Promise<boolean> => isNestedAndPlain(join(root, path));
  const result = await translate(found, {
    folder: here.repository ? here.path : '',
    repo,
    destination,
    hasNestedFiles,
  });
  const { apps } = result;
  const untranslated = [...unread, ...result.untranslated];
  say(untranslated.flatMap((problem) => problemLines('warning', problem)));
  if (apps.length === 0) {
    const where = paths.length > 0 ? paths.join(', ') : 'the cluster';
    throw new Failure({
      step: 'read',
      cause: `${where} has no Application, Kustomization or HelmRelease that can be imported`,
    });
  }
  const text = writeYaml({ apps });
  if (toFile) writeFileSync(out, text);
  print(flags, { ...(toFile && { file: out }), apps, untranslated }, () =>
    toFile
      ? [
          plain(
            `Wrote ${out} with ${count(apps.length, 'app')}. Check it with: pilotboat plan ${dirname(out)}`,
          ),
        ]
      : [text.slice(0, -1)],
  );
}

async function find(paths: string[], flags: Flags): Promise<{ found: Found[]; unread: Problem[] }> {
  if (paths.length === 0)
    return { found: await withSession(flags, ({ cluster }) => findInCluster(cluster)), unread: [] };
  const results = await Promise.all(
    paths.map(openLocal).map(({ source, path }) => findInFiles(source, path)),
  );
  return { found: results.flatMap(({ found }) => found), unread: results.flatMap(({ unread }) => unread) };
}

async function isNestedAndPlain(folder: string): Promise<boolean> {
  const { source, path } = openLocal(folder);
  const names = (await source.list(path, leavesOut(path))).map((entry) => below(path, entry.path));
  if (names.some((name) => name === CHART_FILE || KUSTOMIZATION_FILES.includes(name))) return false;
  return names.some((name) => name.includes('/') && mayHoldManifests(name));
}
