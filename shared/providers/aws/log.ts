import { Logger } from '@aws-lambda-powertools/logger';

/** One JSON object a line. Work on a target logs through a child that adds target, delivery and revision. */
const logger = new Logger({ serviceName: 'pilotboat' });

export function logFor(keys: Record<string, string | number | undefined>): Logger {
  return logger.createChild({ persistentKeys: keys });
}
