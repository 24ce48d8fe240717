// What follows a killed run need not be the same run again.
import { asHook, job } from '../support/objects.ts';
import { killOn } from './faults.ts';
import { SCENARIOS, settings } from './scenarios.ts';
import { play } from './sequence.ts';
import { Trial } from './trial.ts';

const storing = ({ method, path }) => method === 'PATCH' && path.includes('/secrets/release.');
const recording = ({ path, body }) => path.includes('pilotboat-system/configmaps') && body.includes('"app.');

test.concurrent(
  'a first deploy whose release was stored, but not its record, is still an install',
  async () => {
    const trial = new Trial();
    const { act, verify } = await SCENARIOS.install(trial);
    await trial.run(act, killOn(recording, 'before'));
    await trial.run(act);
    await verify();
  },
);

test.concurrent(
  'a release that was recorded, but not stored, does not keep its app from being deleted',
  async () => {
    const trial = new Trial();
    const version = (n) => [settings('a', n), asHook(job('migrate'), 'pre')];
    await trial.deployed(version(1));
    await trial.run((stage) => stage.deploy(version(2)), killOn(storing, 'before'));
    expect(await trial.run((stage) => stage.delete())).toMatchObject({ outcome: 'deleted', problems: [] });
  },
);

test.concurrent('a release that was recorded, but not stored, does not stay in the history', async () => {
  const trial = new Trial();
  await trial.deployed([settings('a', 1)]);
  await trial.run((stage) => stage.deploy([settings('a', 2)]), killOn(storing, 'before'));
  await trial.deployed([settings('a', 3)]);
  await trial.converged({ [trial.name]: [settings('a', 3)] });
});

test.concurrent('an object that moved out of a suspended app can move back once that is resumed', () =>
  play({ one: 'a' }, [
    { kind: 'suspend', app: 'a' },
    { kind: 'push', edits: [{ kind: 'move', item: 'one', app: 'b' }] },
    { kind: 'resume', app: 'a' },
    { kind: 'push', edits: [{ kind: 'revert' }] },
  ]),
);

test.concurrent('an object that moved out of a blocked app survives a revert of that commit', () =>
  play({ one: 'c' }, [
    { kind: 'push', edits: [{ kind: 'move', item: 'one', app: 'b' }], flaw: { app: 'a', name: 'invalid' } },
    { kind: 'push', edits: [{ kind: 'revert' }] },
  ]),
);
