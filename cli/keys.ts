import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { Failure } from '../shared/core/problem.ts';

/** The user's age keys, from all the places where sops looks for them. */
export async function ageKeys(): Promise<string[]> {
  const { SOPS_AGE_KEY = '', SOPS_AGE_KEY_FILE: named } = process.env;
  if (named && !existsSync(named)) {
    // The variable is not quoted, because people put the key itself there by mistake.
    throw new Failure({ step: 'read', cause: 'SOPS_AGE_KEY_FILE names a file that does not exist' });
  }
  const files = [named ?? '', join(configFolder(), 'sops', 'age', 'keys.txt')].filter((file) =>
    existsSync(file),
  );
  return [SOPS_AGE_KEY, ...files.map((file) => readFileSync(file, 'utf8'))];
}

function configFolder(): string {
  if (process.platform === 'win32') return process.env.APPDATA ?? '';
  const usual = process.platform === 'darwin' ? 'Library/Application Support' : '.config';
  return process.env.XDG_CONFIG_HOME || join(homedir(), usual);
}
