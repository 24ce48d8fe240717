import type { App } from '../config/app.ts';
import type { Rendered, RenderRequest } from './types.ts';

/** What is at an app's path. */
export interface Signs {
  hasChart: boolean;
  hasKustomization: boolean;
}

export interface ToolRenderer {
  handles(app: App, signs: Signs): boolean;
  /** The tool's code is loaded on first use, so that plain manifests start quickly. */
  render(request: RenderRequest): Promise<Rendered>;
}

/** The first that handles an app renders it. A path that none handles is read as plain manifests. */
export const RENDERERS = {
  helm: {
    // A kustomization beside a chart usually wraps it, so as in Argo CD it wins, unless the app has Helm settings.
    handles: ({ helm }, { hasChart, hasKustomization }) =>
      helm?.chart !== undefined || (hasChart && (helm !== undefined || !hasKustomization)),
    render: async (request) => (await import('./helm/index.ts')).renderHelm(request),
  },
  kustomize: {
    handles: (_app, { hasKustomization }) => hasKustomization,
    render: async (request) => (await import('./kustomize/index.ts')).renderKustomize(request),
  },
} satisfies Record<string, ToolRenderer>;
