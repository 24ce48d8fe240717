import { reposOf } from '../config/target.ts';
import type { DiagnoseEvent } from '../providers/aws/contract.ts';
import type { Finding } from '../report/diagnosis.ts';
import type { Invocation } from './context.ts';
import { checkSweeps, checkTargets } from './diagnose-clusters.ts';

/**
 * The part of `pilotboat doctor` that runs in a function. Only there do the checks have the functions' own
 * role, network and credentials. It changes nothing.
 */
export async function diagnose(
  installation: Pick<Invocation, 'settings' | 'clients'>,
  { of, webhookUrl }: DiagnoseEvent['diagnose'],
): Promise<Finding[]> {
  if (of === 'sweeps') return checkSweeps(installation);
  const { settings, clients } = installation;
  const reporting = settings.targets.filter((target) => reposOf(target).length > 0);
  const hosts = [...new Set(reporting.map((target) => clients.gitHost(target)))];
  return (
    await Promise.all([...hosts.map((host) => host.diagnose(webhookUrl)), checkTargets(installation)])
  ).flat();
}
