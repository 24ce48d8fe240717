import type * as JsYaml4 from 'js-yaml-4';

export function lenientParser(): typeof JsYaml4;
