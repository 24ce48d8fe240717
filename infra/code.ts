import { cpSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Stage } from 'aws-cdk-lib';
import { Code, LayerVersion } from 'aws-cdk-lib/aws-lambda';
import type { Construct } from 'constructs';
import type { Settings } from '../shared/config/settings.ts';
import { SETTINGS_FILE, VALUE_PREFIX, type FunctionName } from '../shared/providers/aws/contract.ts';

/** The same folder from infra/ and from the bundled construct in dist/. */
const DIST = join(import.meta.dirname, '..', 'dist');
/** At 130 bytes for a long ARN and its variable's name, these leave 1 KB of Lambda's 4 for the rest. */
const MAX_TOKENS = 24;

export interface PackedSettings {
  text: string;
  /** The values that only CloudFormation knows, which the text refers to. */
  environment: Record<string, string>;
}

/** Splits the settings into a file, which can be any size, and the CDK tokens in it, which a file cannot hold. */
export function packSettings(settings: Settings): PackedSettings {
  const variables = new Map<string, string>();
  const needed: Settings = { ...settings, vpc: undefined, encryptionKeys: [] };
  const text = JSON.stringify(needed).replace(/\$\{Token\[[^\]]+\]\}/g, (token) => {
    if (!variables.has(token)) variables.set(token, VALUE_PREFIX + variables.size);
    return `\${${variables.get(token)}}`;
  });
  if (variables.size > MAX_TOKENS) {
    throw new Error(
      `Pilotboat's settings hold ${variables.size} different CDK tokens, and a Lambda function's environment ` +
        `has room for ${MAX_TOKENS}. Give some of the clusters, secrets or keys by their literal names.`,
    );
  }
  return { text, environment: Object.fromEntries([...variables].map(([token, name]) => [name, token])) };
}

/** A function's prebuilt bundle, with the settings beside it. */
export function functionCode<T>(
  scope: Construct,
  name: FunctionName,
  settings: string,
  use: (code: Code) => T,
): T {
  const folder = mkdtempSync(join(Stage.of(scope)!.outdir, `pilotboat-${name}-`));
  cpSync(join(DIST, 'functions', name), folder, { recursive: true });
  writeFileSync(join(folder, SETTINGS_FILE), settings);
  const result = use(Code.fromAsset(folder));
  // The CDK has copied it by now, unless it was told to use assets where they lie.
  if (!scope.node.tryGetContext('aws:cdk:disable-asset-staging')) rmSync(folder, { recursive: true });
  return result;
}

/** Lambda's own PATH, after the layer's programs. */
export const RENDERER_PATH = '/opt/helm:/opt/kubectl:/var/lang/bin:/usr/local/bin:/usr/bin:/bin:/opt/bin';

/** helm and kubectl, for x86-64. */
export function rendererLayer(scope: Construct): LayerVersion {
  return new LayerVersion(scope, 'Renderers', {
    code: Code.fromAsset(join(DIST, 'layer', 'layer.zip')),
    description: 'helm and kubectl, for Pilotboat',
    license: 'Apache-2.0',
  });
}
