import { configMap } from '../render/support.ts';
import { pilotboat } from '../support/cli.ts';
import { folder } from '../support/files.ts';

// A package that is bundled apart loses its default export if it is an ES module, which only the built CLI shows.
test("the built CLI tells a typo from another tool's key", async () => {
  const render = (key) =>
    pilotboat(['render', 'app'], {
      cwd: folder({ 'app/a.yaml': configMap('a', `  annotations:\n    ${key}: x\n`) }),
    });
  expect(await render('toolkit.fluxcd.io/tenant')).toMatchObject({ status: 0, stderr: '' });
  expect(await render('pilotboat.dev/prnue')).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('Did you mean pilotboat.dev/prune?'),
  });
});
