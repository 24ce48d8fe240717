import { valueAt } from '../../shared/core/json.ts';
import { Failure, type Problem } from '../../shared/core/problem.ts';
import { groupKind, refOf } from '../../shared/core/ref.ts';
import { readDocuments } from '../../shared/core/yaml/read.ts';
import type { Cluster } from '../../shared/kube/cluster.ts';
import { apiVersionOf } from '../../shared/kube/discovery.ts';
import { manifestsOf } from '../../shared/render/manifests.ts';
import { filesAt, readFiles, textOf } from '../../shared/source/files.ts';
import { leavesOut, mayHoldManifests } from '../../shared/source/layout.ts';
import { showing, showingFailure } from '../../shared/source/shown.ts';
import type { Source } from '../../shared/source/source.ts';
import type { Found } from './candidate.ts';

const KINDS = [
  { group: 'argoproj.io', kind: 'Application' },
  { group: 'argoproj.io', kind: 'ApplicationSet' },
  { group: 'kustomize.toolkit.fluxcd.io', kind: 'Kustomization' },
  { group: 'helm.toolkit.fluxcd.io', kind: 'HelmRelease' },
  ...['GitRepository', 'HelmRepository', 'OCIRepository'].map((kind) => ({
    group: 'source.toolkit.fluxcd.io',
    kind,
  })),
];
const WANTED = new Set(KINDS.map(groupKind));
const MENTION = /argoproj\.io\/v|toolkit\.fluxcd\.io\/v/;

/** Argo CD's and Flux's objects in the files under a path. A file that cannot be read, such as a template, is noted. */
export function findInFiles(source: Source, path: string): Promise<{ found: Found[]; unread: Problem[] }> {
  return showingFailure(source, async () => {
    const { files: all } = await filesAt(source, path, leavesOut(path));
    if (all.length === 0)
      throw new Failure({
        step: 'read',
        cause: `${source.shown?.(path) ?? path} does not exist, or has no files`,
      });
    const files = all.filter((file) => file.path === path || mayHoldManifests(file.path));
    const contents = await readFiles(source, files);
    const unread: Problem[] = [];
    const found = files.flatMap(({ real }, index) => {
      try {
        const text = textOf(contents[index]!, real);
        if (!MENTION.test(text)) return [];
        const documents = readDocuments(text, real).documents.filter(
          ({ value }) => MENTION.test(`${valueAt(value, 'apiVersion')}`) || valueAt(value, 'kind') === 'List',
        );
        return manifestsOf(documents, real).filter(({ body }) => WANTED.has(groupKind(refOf(body))));
      } catch (error) {
        if (!(error instanceof Failure)) throw error;
        unread.push({
          ...error.problems[0]!,
          remedy: 'The file is left out. If it is a template, import from the cluster.',
        });
        return [];
      }
    });
    const show = showing(source);
    return { found: found.map(show), unread: unread.map(show) };
  });
}

export async function findInCluster(cluster: Cluster): Promise<Found[]> {
  const discovery = await cluster.discover();
  const lists = await Promise.all(
    KINDS.flatMap((kind) => discovery.find(kind) ?? []).map(async (resource) => {
      const { items } = await cluster.list(resource);
      return items.map((item) => ({
        body: { ...item, apiVersion: apiVersionOf(resource), kind: resource.kind },
      }));
    }),
  );
  // A cluster holds the Applications that each ApplicationSet has made.
  return lists.flat().filter(({ body }) => body.kind !== 'ApplicationSet');
}
