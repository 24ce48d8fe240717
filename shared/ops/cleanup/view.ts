import { coversNamespace, outsideScope } from '../../config/scope.ts';
import type { ObjectRef } from '../../core/types.ts';
import { NAMESPACES } from '../../kube/resources.ts';
import { isKind } from './kinds.ts';
import type { Cause, CauseKind, SweepResult, SweepTarget } from './types.ts';

/** What a target is told in place of a cause that lies outside its scope. */
const UNNAMED: Partial<Record<CauseKind, string>> = {
  account: 'an account that could do its work',
  node: 'its node',
  'api-service': 'an APIService that is not available',
  'admission-webhook': 'an admission webhook with no backend',
  'conversion-webhook': 'a conversion webhook with no backend',
};

/** What one target may see of a sweep: no object outside its scope is named, not even in a chain. */
export function withinScope(
  result: SweepResult,
  { name, scope }: Pick<SweepTarget, 'name' | 'scope'>,
): SweepResult {
  // A target may see its own namespaces, even if it may not write them.
  const sees = (ref: ObjectRef): boolean =>
    isKind(ref, NAMESPACES) ? coversNamespace(scope, ref.name) : !outsideScope(scope, ref);
  const unnamed = ({ kind }: Cause): Cause => ({
    kind,
    text: `${UNNAMED[kind] ?? 'something'}, outside this target's scope`,
    remedy: { text: "Ask the cluster's operator.", command: 'pilotboat cleanup --dry-run' },
  });
  const cut = (causes: Cause[]): Cause[] => {
    const shown = causes.map((cause) =>
      [cause.object, cause.service].some((ref) => ref && !sees(ref))
        ? unnamed(cause)
        : { ...cause, accounts: cause.accounts && cut(cause.accounts) },
    );
    return [...new Map(shown.map((cause) => [JSON.stringify([cause.text, cause.object]), cause])).values()];
  };
  return {
    dryRun: result.dryRun,
    stuck: result.stuck
      .filter(({ object }) => sees(object))
      .map((stuck) => ({ ...stuck, causes: cut(stuck.causes) })),
    released: result.released.filter(({ object }) => sees(object)),
    finished: result.finished
      .filter(({ target }) => target === name)
      .map((finished) => ({ ...finished, deleted: finished.deleted.filter(sees) }))
      .filter(({ deleted }) => deleted.length > 0),
    // Any account may read the names of the cluster's kinds, but the API server's message can name anything.
    gaps: result.gaps.map(({ what, cause }) => ({
      what,
      cause: cause.object ? cut([cause])[0]! : { kind: 'other', text: 'the cluster refused to list it' },
    })),
    problems: result.problems.filter(({ object }) => object && sees(object)),
  };
}
