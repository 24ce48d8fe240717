import { array, assert, constantFrom, property } from 'fast-check';
import { defaultSettings } from '../../shared/config/app.ts';
import { whyNotWritable } from '../../shared/ops/permission.ts';
import { fromStored, toStored } from '../../shared/store/record-format.ts';
import * as to from '../../shared/store/transitions.ts';

const app = defaultSettings('shop', '');
const who = { by: 'ana', at: '2027-01-01T00:00:00Z' };
const hook = {
  name: 'pre migrate',
  object: { group: 'batch', kind: 'Job', name: 'migrate' },
  run: 'r',
  deadline: 5,
};
const rollOut = (state) => {
  const release = {
    number: state.releases.length + 1,
    revision: 'r',
    ...who,
    outcome: 'pending',
    digest: '',
    parts: 1,
  };
  return to.startRollout(state, {
    release,
    writes: true,
    owesHooks: true,
    rebuilt: false,
    foundRunning: false,
  });
};
const attempt = (outcome) => (state) =>
  to.finishAttempt(state, { revision: 'r', at: who.at, outcome, problems: [], done: [] });
const STEPS = {
  rollOut,
  written: to.finishWrites,
  settle: (state) => to.finishRollout(state, true),
  hook: (state) => to.startHook(state, hook),
  hookDone: to.finishHook,
  wait: (state) => to.startWait(state, { name: 'health', deadline: 1000 }),
  pause: attempt('pending'),
  fail: attempt('failed'),
  pin: (state) => to.pin(state, who),
  suspend: (state) => to.suspend(state, who),
  resume: to.resume,
  deploy: (state) => to.acceptSource(state, app, undefined),
  startDeletion: to.startDeletion,
  finishDeletion: to.finishDeletion,
};
const after = (...steps) => steps.reduce((state, step) => STEPS[step](state), to.newRecord(app, 'prod'));
const plain = (value) => JSON.parse(JSON.stringify(value));

test('any sequence of transitions leaves its input alone, and survives format 1', () => {
  assert(
    property(array(constantFrom(...Object.keys(STEPS)), { maxLength: 12 }), (steps) => {
      const state = after(...steps);
      const before = plain(state);
      for (const step of Object.values(STEPS)) step(state);
      expect(plain(state)).toEqual(before);
      expect(fromStored(plain(toStored(state)))).toEqual(before);
    }),
    { seed: 1 },
  );
});

test('a new release inherits half-written objects and a running hook, but not the hooks that are done', () => {
  const { phase } = after('rollOut', 'hook', 'hookDone', 'hook', 'rollOut');
  expect(phase).toEqual({
    name: 'rolling-out',
    release: 2,
    mixed: true,
    hooksDone: [],
    runningHook: { ...hook, name: undefined },
  });
});

test('a failed attempt and a resume each make a settled app owed', () => {
  expect(after('rollOut', 'settle').phase.name).toBe('settled');
  expect(after('rollOut', 'settle', 'fail').phase.name).toBe('idle');
  expect(after('rollOut', 'settle', 'suspend', 'resume')).toMatchObject({
    phase: { name: 'idle' },
    resumed: true,
  });
});

test('a suspension outlasts a rollback and a deploy, and a pin does not outlast a deploy', () => {
  expect(after('suspend', 'pin', 'deploy').hold.kind).toBe('suspended');
  expect(after('pin', 'deploy').hold).toBeUndefined();
});

test('a paused deploy keeps heal away until its deadline, and says when that is', () => {
  const paused = after('rollOut', 'written', 'wait', 'pause');
  expect(whyNotWritable(paused, { write: 'heal' }, 999)).toMatchObject({ until: 1000 });
  expect(whyNotWritable(paused, { write: 'heal' }, 1000)).toBeUndefined();
  expect(whyNotWritable(paused, { write: 'prune' }, 999)).toBeUndefined();
});
