// A fixed sample of the sequences that `npm run faults -- --only safety` plays.
import { installWebhook } from './safety/admission.ts';
import { drawSequence, playSequence } from './safety/sequence.ts';
import { installRefusal } from './trial.ts';

let removeWebhook;
beforeAll(async () => {
  [removeWebhook] = await Promise.all([installWebhook(), installRefusal()]);
});
afterAll(() => removeWebhook());

test.concurrent.each([1, 2, 3, 4])(
  'random sequence %i loses no data, and kubectl diff agrees with each "unchanged" and "no drift"',
  async (seed) => playSequence(await drawSequence(seed)),
);
