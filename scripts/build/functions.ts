import { build } from 'esbuild';
import { FUNCTIONS } from '../../shared/providers/aws/contract.ts';
import { bundleOptions, requireBanner } from './bundle.ts';

/** One folder for each function, split into chunks so that it starts with only what it imports statically. */
export async function buildFunctions(): Promise<void> {
  await Promise.all(
    FUNCTIONS.map((name) =>
      build({
        ...bundleOptions,
        entryPoints: { index: `functions/${name}.ts` },
        outdir: `dist/functions/${name}`,
        outExtension: { '.js': '.mjs' },
        format: 'esm',
        splitting: true,
        banner: requireBanner,
      }),
    ),
  );
}
