/** The value of every Secret here. It must never be seen outside the cluster. */
export const MARKER = 'marker-7f3a9c-never-shown';

export const web = (image: string, name = 'web') => `apiVersion: apps/v1
kind: Deployment
metadata:
  name: ${name}
spec:
  selector: { matchLabels: { app: ${name} } }
  template:
    metadata: { labels: { app: ${name} } }
    spec:
      containers:
        - name: main
          image: ${image}
`;

const service = 'apiVersion: v1\nkind: Service\nmetadata: { name: web }\nspec: { ports: [{ port: 80 }] }\n';

export const config = (value: string, name = 'settings') =>
  `apiVersion: v1\nkind: ConfigMap\nmetadata: { name: ${name} }\ndata: { value: "${value}" }\n`;

export const many = (number: number) =>
  Array.from({ length: number }, (_, index) => config('v', `many-${index}`)).join('---\n');

export const secret = (value = MARKER) =>
  `apiVersion: v1\nkind: Secret\nmetadata: { name: login }\nstringData: { password: ${value} }\n`;

export const shop = (image = 'web:1') => ({
  'web.yaml': web(image),
  'service.yaml': service,
  'config.yaml': config('one'),
  'secret.yaml': secret(),
});

/** A pilotboat.yaml for the one app that the target would have anyway. */
export const appFile = (name: string, settings: string) => ({
  'pilotboat.yaml': `apps:\n  - { name: ${name}, ${settings} }\n`,
});
