import { App, Stack } from 'aws-cdk-lib';
import { messageOf } from '../shared/core/problem.ts';
import { DEFAULT_STACK } from '../shared/providers/aws/contract.ts';
import { Pilotboat, type PilotboatProps } from './pilotboat.ts';

// The app that cdk.json runs, with the settings in its `pilotboat` context.

const app = new App();
const stack = new Stack(app, (app.node.tryGetContext('stackName') as string | undefined) ?? DEFAULT_STACK, {
  description: 'Pilotboat: GitOps for Kubernetes',
});
try {
  const settings: unknown = app.node.tryGetContext('pilotboat');
  // `cdk synth -c pilotboat=...` gives text.
  new Pilotboat(
    stack,
    'GitOps',
    (typeof settings === 'string' ? JSON.parse(settings) : settings) as PilotboatProps,
  );
} catch (error) {
  console.error(messageOf(error));
  process.exit(1);
}
app.synth();
