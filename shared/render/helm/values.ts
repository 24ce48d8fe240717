import { refuseRepeats, repeatedKeysIn } from '../../core/yaml/read.ts';
import { writeYaml } from '../../core/yaml/write.ts';
import { decryptFile } from '../sops/index.ts';
import { decrypted, settle, type RenderJob } from '../tools/job.ts';
import type { File } from '../tools/tree.ts';
import type { Chart } from './chart.ts';

export const INLINE = 'inline values';

/** Later ones win. Any of them may be encrypted. `defaults` is the chart's own values.yaml. */
export type Values = (File | 'defaults')[];

/** Values that were written among other settings, as a file for Helm. */
export function inlineValues(values: unknown): File[] {
  return values ? [{ name: INLINE, bytes: Buffer.from(writeYaml(values)) }] : [];
}

/** The values files decrypted, and the same with placeholders. */
export async function valuesOf(
  job: RenderJob,
  chart: Chart,
  given: Values,
): Promise<{ plain: File[]; masked: File[]; encrypted: boolean }> {
  // Helm would drop the first of two values without a word. The chart's own values are its author's affair.
  refuseRepeats(
    given.flatMap((file) => (file === 'defaults' ? [] : repeatedKeysIn(file.bytes.toString(), file.name))),
  );
  const defaults = chart.files.get('values.yaml');
  const files = ['defaults' as const, ...given].flatMap((file) =>
    file === 'defaults' ? (defaults ?? []) : file,
  );
  const both = await settle(
    files.map(async (file, index) => {
      const plain = await decrypted(job, file);
      // Helm reads the chart's own values itself.
      if (!plain) return defaults && index === 0 ? [] : [{ plain: file, masked: file }];
      const masked = await decryptFile(file.bytes, file.name, { ...job.request, review: true });
      return [{ plain: { ...file, bytes: plain }, masked: { ...file, bytes: masked!.bytes } }];
    }),
  );
  const pairs = both.flat();
  return {
    plain: pairs.map(({ plain }) => plain),
    masked: pairs.map(({ masked }) => masked),
    encrypted: pairs.some(({ plain, masked }) => plain !== masked),
  };
}
