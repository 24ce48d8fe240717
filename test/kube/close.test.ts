import { testKubeconfig } from '../support/cluster.ts';
import { run } from '../support/run.ts';

const module = (name) => JSON.stringify(new URL(`../../shared/kube/${name}.ts`, import.meta.url).href);

test('a request that comes after the client is closed is answered, and leaves no connection open', async () => {
  const script = `
    import { Cluster } from ${module('cluster')};
    import { endpointFromFiles } from ${module('kubeconfig')};
    import { CONFIG_MAPS } from ${module('resources')};
    const cluster = Cluster.connect(endpointFromFiles({}));
    cluster.close();
    const lists = [1, 2].map(() => cluster.list(CONFIG_MAPS, { namespace: 'kube-system' }));
    console.log((await Promise.all(lists)).every(({ items }) => items.length > 0));
    // This timer fires only if something else keeps the process alive.
    setTimeout(() => process.exit(9), 20_000).unref();`;
  const env = { KUBECONFIG: testKubeconfig() };
  const { status, stdout } = await run(process.execPath, ['--input-type=module', '-e', script], { env });
  expect([status, stdout]).toEqual([0, 'true\n']);
});
