import { valueAt } from '../../core/json.ts';
import { keepsCiphertext } from '../ciphertext.ts';
import { fieldOf, type Reference } from './references.ts';

export interface SecretGenerator {
  /** False if the Secret is annotated to keep its SOPS ciphertext. */
  decrypts: boolean;
}

/** The generator of a Secret that a reference feeds, if it feeds one. */
export function secretGeneratorOf(settings: unknown, { path }: Reference): SecretGenerator | undefined {
  const isPlugin = fieldOf(settings, 'kind') === 'SecretGenerator';
  if (!isPlugin && !/^secretGenerator$/i.test(`${path[0]}`)) return undefined;
  const generator = isPlugin ? settings : valueAt(settings, ...path.slice(0, 2));
  const annotations = {
    ...fieldOf<object>(fieldOf(settings, 'generatorOptions'), 'annotations'),
    ...fieldOf<object>(fieldOf(generator, 'options'), 'annotations'),
  };
  return { decrypts: !keepsCiphertext({ metadata: { annotations } }) };
}
