import { InvalidArgumentError, Option, type Command } from 'commander';
import { parseDuration } from '../shared/core/duration.ts';

/** The flags that every command takes. */
export interface CommonFlags {
  kubeconfig?: string;
  context?: string;
  output: 'text' | 'json';
}

export function withCommonFlags(command: Command): Command {
  return command
    .option('--kubeconfig <file>', 'the kubeconfig to use (default: $KUBECONFIG, or ~/.kube/config)')
    .option('--context <name>', 'the context to use in the kubeconfig')
    .addOption(new Option('-o, --output <format>', 'how to print').choices(['text', 'json']).default('text'));
}

const LONGEST_REASON = 300;

/** Checks a `--reason`, which is kept in the app's record. */
export function reasonText(text: string): string {
  if (text.trim() === '' || text.length > LONGEST_REASON)
    throw new InvalidArgumentError(`Give a reason of 1 to ${LONGEST_REASON} characters.`);
  return text.trim();
}

/** Parses a flag such as `--timeout 5m` into milliseconds. */
export function duration(text: string): number {
  const milliseconds = parseDuration(text);
  if (milliseconds === undefined) throw new InvalidArgumentError('Give a duration such as 90s, 5m or 1h30m.');
  return milliseconds;
}
