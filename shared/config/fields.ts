import * as z from 'zod/mini';
import { DNS_LABEL, DNS_LABEL_RULE } from './app.ts';

export const text = z.string().check(z.minLength(1, 'must not be empty'));
export const label = z.string().check(z.regex(DNS_LABEL, `must be ${DNS_LABEL_RULE}`));
export const textMap = z.record(z.string(), z.string());
