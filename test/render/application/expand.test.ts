import * as fc from 'fast-check';
import { describeProblem } from '../../../shared/core/problem.ts';
import { VERSION } from '../../../shared/core/version.ts';
import { readDocuments } from '../../../shared/core/yaml/read.ts';
import { expandApplication } from '../../../shared/render/application/expand.ts';
import { manifestsOf } from '../../../shared/render/manifests.ts';

/** The lines of `spec` start at line 5. */
function expand(spec, metadata = '{ name: db }') {
  const lines = [spec].flat().map((line) => `  ${line}`);
  const text = [
    'apiVersion: pilotboat.dev/v1',
    'kind: Application',
    `metadata: ${metadata}`,
    'spec:',
    ...lines,
  ];
  return expandApplication(manifestsOf(readDocuments(text.join('\n'), 'db.yaml').documents, 'db.yaml')[0]);
}

const objects = (...args) =>
  Object.fromEntries(expand(...args).map(({ body }) => [`${body.kind}/${body.metadata.name}`, body]));
const podOf = (...args) => expand(...args).at(-1).body.spec.template.spec;

function refusals(...args) {
  try {
    expand(...args);
    return [];
  } catch (error) {
    if (!error.problems) throw error;
    return error.problems.map(describeProblem);
  }
}

const IMAGE = 'image: db:1';
const LABEL = { 'pilotboat.dev/application': 'db' };

test('an image alone becomes one Deployment, with no replicas and no token', () => {
  expect(objects([IMAGE, 'ports:', 'config:'])).toEqual({
    'Deployment/db': {
      apiVersion: 'apps/v1',
      kind: 'Deployment',
      metadata: { name: 'db', labels: LABEL, annotations: { 'pilotboat.dev/version': VERSION } },
      spec: {
        selector: { matchLabels: LABEL },
        template: {
          metadata: { labels: LABEL },
          spec: { automountServiceAccountToken: false, containers: [{ name: 'db', image: 'db:1' }] },
        },
      },
    },
  });
});

describe('a stateful application with everything', () => {
  const all = objects(
    [
      'type: stateful',
      IMAGE,
      'replicas: 3',
      'ports: [{ name: sql, port: 5432 }]',
      'config: { POSTGRES_DB: shöp }',
      'tags: { team: payments }',
      'agent: { image: agent:2, command: [/agent], initArgs: [init], args: [run], config: { CONTROLLER: ctl }, files: [{ path: bin/s, mountPath: /usr/bin/s }] }',
      'storage:',
      '- { name: data, size: 10Gi, mountPath: /var/lib/db, limits: 20Gi, selector: { matchLabels: { disk: ssd } } }',
      '- { name: scratch, type: memory, size: 64Mi }',
      '- { name: spool, type: disk, size: 1Gi, readOnly: true }',
    ],
    '{ name: db, namespace: shop, annotations: { pilotboat.dev/wave: "2" } }',
  );
  const set = all['StatefulSet/db'];
  const pod = set.spec.template.spec;
  const mounts = [
    { name: 'db-data', mountPath: '/var/lib/db' },
    { name: 'db-scratch', mountPath: '/mnt/scratch' },
    { name: 'db-spool', mountPath: '/mnt/spool', readOnly: true },
  ];

  test("labels, tags and the Application's own marks are on every object", () => {
    expect(Object.keys(all)).toEqual([
      'Secret/db-application-config',
      'Secret/db-agent-config',
      'Service/db',
      'Service/db-headless',
      'StatefulSet/db',
    ]);
    const annotations = { team: 'payments', 'pilotboat.dev/wave': '2' };
    for (const { metadata } of Object.values(all))
      expect(metadata).toMatchObject({ namespace: 'shop', labels: LABEL, annotations });
    expect(set.spec.template.metadata).toMatchObject({ labels: LABEL, annotations: { team: 'payments' } });
    expect(JSON.stringify(set.spec)).not.toContain('pilotboat.dev/version');
  });

  test('its pods start in parallel behind a headless Service', () => {
    expect(set.spec).toMatchObject({
      replicas: 3,
      podManagementPolicy: 'Parallel',
      serviceName: 'db-headless',
    });
    expect(all['Service/db-headless'].spec).toMatchObject({ clusterIP: 'None', selector: LABEL });
    expect(all['Service/db'].spec).toEqual({
      type: 'ClusterIP',
      selector: LABEL,
      ports: [{ name: 'sql', port: 5432, targetPort: 5432, protocol: 'TCP' }],
    });
  });

  test('a volume is a PVC template, and the others are emptyDirs', () => {
    expect(set.spec.volumeClaimTemplates).toEqual([
      {
        metadata: {
          name: 'db-data',
          labels: LABEL,
          annotations: { team: 'payments', 'pilotboat.dev/storage': 'data' },
        },
        spec: {
          accessModes: ['ReadWriteOnce'],
          selector: { matchLabels: { disk: 'ssd' } },
          resources: { requests: { storage: '10Gi' }, limits: { storage: '20Gi' } },
        },
      },
    ]);
    expect(pod.volumes).toEqual([
      { name: 'db-scratch', emptyDir: { medium: 'Memory', sizeLimit: '64Mi' } },
      { name: 'db-spool', emptyDir: { sizeLimit: '1Gi' } },
      { name: 'agent', emptyDir: { sizeLimit: '1G' } },
    ]);
  });

  test("the main container gets the config, the storage and the agent's files", () => {
    expect(atob(all['Secret/db-agent-config'].data.CONTROLLER)).toBe('ctl');
    expect(Buffer.from(all['Secret/db-application-config'].data.POSTGRES_DB, 'base64').toString()).toBe(
      'shöp',
    );
    expect(pod.containers[0]).toEqual({
      name: 'db',
      image: 'db:1',
      ports: [{ name: 'sql', containerPort: 5432, protocol: 'TCP' }],
      envFrom: [{ secretRef: { name: 'db-application-config' } }],
      volumeMounts: [...mounts, { name: 'agent', mountPath: '/usr/bin/s', subPath: 'bin/s', readOnly: true }],
    });
  });

  test("only the init container gets the agent's config and the pod's identity", () => {
    const data = { name: 'agent', mountPath: '/var/lib/agent' };
    const agent = { image: 'agent:2', command: ['/agent'] };
    expect(pod.containers[1]).toEqual({
      name: 'agent',
      ...agent,
      args: ['run'],
      volumeMounts: [data, ...mounts],
    });
    expect(pod.initContainers).toMatchObject([
      {
        ...agent,
        args: ['init'],
        env: [
          { name: 'POD_NAME', valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } },
          { name: 'POD_UID', valueFrom: { fieldRef: { fieldPath: 'metadata.uid' } } },
        ],
        envFrom: [{ secretRef: { name: 'db-agent-config' } }],
        volumeMounts: [data],
      },
    ]);
  });
});

test('pods that share a single-writer claim stay on one node and are replaced, not rolled', () => {
  const withModes = (modes) =>
    objects([IMAGE, `storage: [{ name: data, size: 1Gi, accessModes: ${modes} }]`]);
  const single = withModes('[ReadWriteOnce]');
  expect(Object.keys(single)).toEqual(['PersistentVolumeClaim/db-data', 'Deployment/db']);
  expect(single['Deployment/db'].spec).toMatchObject({
    strategy: { type: 'Recreate' },
    template: {
      spec: {
        affinity: { podAffinity: {} },
        volumes: [{ name: 'db-data', persistentVolumeClaim: { claimName: 'db-data' } }],
      },
    },
  });
  const { strategy, template } = withModes('[ReadWriteMany]')['Deployment/db'].spec;
  expect([strategy, template.spec.affinity]).toEqual([undefined, undefined]);
});

test('two ports of the Service may lead to one of the container', () => {
  const ports =
    'ports: [{ port: 80, targetPort: 8080 }, { port: 81, targetPort: 8080 }, { name: a-name-past-fifteen, port: 53, protocol: UDP }]';
  expect(podOf([IMAGE, ports]).containers[0].ports).toEqual([
    { name: 'tcp-80', containerPort: 8080, protocol: 'TCP' },
    { containerPort: 53, protocol: 'UDP' },
  ]);
});

test('command, environment, resources, probes and account reach the pod, under the overlay', () => {
  const pod = podOf([
    IMAGE,
    'command: [db]',
    'args: [-v]',
    'env: { A: a, B: b }',
    'config: { C: c }',
    'resources: { limits: { memory: 1Gi } }',
    'probes: { liveness: { tcpSocket: { port: 1 } } }',
    'serviceAccountName: db',
    'automountServiceAccountToken: true',
    'pod: { spec: { nodeSelector: { zone: a }, containers: [{ name: proxy, image: proxy }, { name: db, args: null, env: [{ name: B, value: c }], envFrom: [{ configMapRef: { name: more } }] }] } }',
  ]);
  expect(pod).toEqual({
    serviceAccountName: 'db',
    automountServiceAccountToken: true,
    nodeSelector: { zone: 'a' },
    containers: [
      {
        name: 'db',
        image: 'db:1',
        command: ['db'],
        env: [
          { name: 'A', value: 'a' },
          { name: 'B', value: 'c' },
        ],
        envFrom: [{ secretRef: { name: 'db-application-config' } }, { configMapRef: { name: 'more' } }],
        resources: { limits: { memory: '1Gi' } },
        livenessProbe: { tcpSocket: { port: 1 } },
      },
      { name: 'proxy', image: 'proxy' },
    ],
  });
});

test("an application named like the agent's container still has distinct containers", () => {
  expect(podOf([IMAGE, 'agent: { image: a }'], '{ name: agent }').containers.map(({ name }) => name)).toEqual(
    ['app', 'agent'],
  );
});

test('a field of an expanded object leads back to its line', () => {
  const storage = [
    'storage:',
    '- { name: tmp, type: memory }',
    '- name: data',
    '  storageClass: fast',
    '  size: 1Gi',
  ];
  const [claim, deployment] = expand([IMAGE, ...storage, 'probes:', '  readiness: {}']);
  expect(claim.lineOf(['spec', 'resources', 'requests', 'storage'])).toBe(10);
  expect(deployment.lineOf(['spec', 'template', 'spec', 'containers', 0, 'readinessProbe'])).toBe(12);
  expect(
    expand(['type: stateful', ...storage, IMAGE])
      .at(-1)
      .lineOf(['spec', 'volumeClaimTemplates', 0, 'spec', 'storageClassName']),
  ).toBe(9);
});

const entry = (fields) => `storage: [{ name: data, size: 1Gi, ${fields} }]`;

// prettier-ignore
test.each([
  [['replicaz: 1'], /:6: .*spec.replicaz is not a known key/],
  [['type: statefull'], /:6: .*spec.type must be one of stateless, stateful, daemon/],
  [['type: daemon', 'replicas: 2'], /:7: .*spec.replicas cannot be set on a daemon/],
  [['resources:', '  limits: { memory: 1GB }'], /:7: .*spec.resources.limits.memory must be a quantity/],
  [['resources: { requests: { cpu: -1 } }'], /requests.cpu must be a quantity/],
  [['agent: { image: "agent: 2" }'], /:6: .*spec.agent.image must have no spaces/],
  [['replicas: -1'], /:6: .*whole number/],
  [['ports: [{ port: 70000 }]'], /:6: .*ports\[0\].port must be a port number/],
  [['ports: [{ port: 80, targetPort: http }]'], /targetPort must be a port number/],
  [['ports: [{ port: 80, protocol: HTTP }]'], /protocol must be one of TCP/],
  [['ports:', '- { name: a, port: 80 }', '- { name: b, port: 80 }'], /:8: .*duplicate/],
  [['ports:', '- { name: a, port: 80 }', '- { name: a, port: 81 }'], /:8: .*duplicate/],
  [['storage:', '- { name: a, size: 1Gi, mountPath: /a }', '- { name: a, size: 1Gi }'], /:8: .*name is a duplicate/],
  [['storage:', '- { name: a, size: 1Gi, mountPath: /mnt/b/ }', '- { name: b, size: 1Gi }'], /:8: .*mountPath is a duplicate/],
  [['agent: { image: a }', entry('mountPath: /var/lib/agent')], /:7: .*spec.agent.dataDir is also/],
  [['storage: [{ name: data }]'], /size is missing/],
  [['storage: [{ name: data, size: 10GB }]'], /size must be a size/],
  [['storage: [{ name: data, size: 100m }]'], /size must be a size/],
  [['storage: [{ name: data, size: 0 }]'], /size must be a size/],
  [[entry('type: nfs')], /type must be one of volume, disk, memory/],
  [[entry('accessModes: [RWO]')], /accessModes\[0\] must be one of/],
  [[entry('accessModes: [ReadWriteOncePod, ReadOnlyMany]')], /beside another mode/],
  [['replicas: 2', entry('accessModes: [ReadWriteOncePod]')], /2 replicas share it/],
  [['type: stateful', 'replicas: 2', entry('volumeName: pv')], /needs its own/],
  [[entry('provisioner: ebs')], /provisioner needs a storageClass/],
  [[entry('storageClass: a, parameters: { a: b }')], /parameters need a provisioner/],
  [[entry('type: memory, storageClass: a')], /only for a volume/],
  [[entry('limits: { storage: 1Mi }')], /at least the size/],
  [[entry('mountPath: data')], /absolute path/],
  [[`storage: [{ name: ${'a'.repeat(61)}, size: 1Gi }]`], /too long/],
  [['agent: { args: [run] }'], /agent.image is missing/],
  [['agent: { image: a, files: [{ path: ../etc, mountPath: /x }] }'], /inside dataDir/],
  [['tags: { "cost centre": a }'], /cannot be the name of an annotation/],
  [['tags: { pilotboat.dev/prune: "true" }'], /Pilotboat's own keys/],
  [['pod: { metadata: { labels: { pilotboat.dev/application: other } } }'], /selects the pods/],
])('%j is refused, with its file and line', (lines, expected) => {
  const found = refusals([IMAGE, ...lines]);
  expect(found).toEqual([expect.stringMatching(expected)]);
  expect(found[0]).toMatch(/^db.yaml:\d+: Application db: /);
});

test('a name must suit what is made from it', () => {
  const named = (length) => `{ name: ${'a'.repeat(length)} }`;
  expect(refusals([IMAGE, 'type: stateful'], named(52))).toEqual([]);
  expect(refusals([IMAGE, 'type: stateful'], named(53))).toEqual([expect.stringMatching(/:3: .*too long/)]);
  expect(refusals([IMAGE], named(64))).toEqual([expect.stringMatching(/:3: .*63/)]);
  expect(refusals([IMAGE, 'ports: [{ port: 1 }]'], '{ name: 3d }')).toEqual([
    expect.stringMatching(/start with a letter/),
  ]);
});

test('all faults are reported together', () => {
  expect(refusals(['type: daemon', 'replicas: 1', 'ports: [{ port: 0 }]', 'colour: red'])).toHaveLength(4);
  expect(refusals([])).toEqual([expect.stringMatching(/spec is missing/)]);
});

test.each([
  'config: { PIN: 738291 }',
  'config: { PIN=738291 }',
  'config: { PIN: abc,738291 }',
  'config: { "PIN 738291": x }',
  'config: [PIN=738291]',
  'config: PIN=738291',
  'agent: { image: a, config: { PIN: [738291] } }',
])('the error for %s does not show the value', (line) => {
  const found = refusals([IMAGE, line]);
  expect(found).toEqual([expect.stringMatching(/^db.yaml:6: .*config/)]);
  expect(found[0]).not.toContain('738291');
});

test('any spec is either expanded or refused with a line', () => {
  const keys =
    'type replicas ports config env tags agent storage probes pod name size port image spec metadata labels containers __proto__'.split(
      ' ',
    );
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom(null, 1, 'a', '1Gi', true),
      fc.array(tie('value'), { maxLength: 2 }),
      fc.dictionary(fc.constantFrom(...keys), tie('value'), { maxKeys: 3 }),
    ),
  }));
  fc.assert(
    fc.property(fc.constantFrom(...keys.slice(0, 10)), value, (key, item) => {
      for (const line of refusals([IMAGE, `${key}: ${JSON.stringify(item)}`]))
        expect(line).toMatch(/^db.yaml:\d+: /);
    }),
    { seed: 4, numRuns: 500 },
  );
});
