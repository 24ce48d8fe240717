import type { Change, FieldChange } from './changes.ts';
import { valueAt } from './json.ts';

/** An absent side means that a container is added, or removed. */
export interface ImageChange {
  from?: string;
  to?: string;
}

const CONTAINER = /[cC]ontainers\[[^\]]+\]$/;
const CONTAINER_IMAGE = /[cC]ontainers\[[^\]]+\]\.image$/;
/** Operators have no common schema, but most call the field this. */
const CUSTOM_IMAGE = /^spec\.(.*\.)?image(Name|\.tag|\.repository|\.digest)?$/;

/** The fields of a change that set an image, each cut down to that image. */
export function imageFieldsOf({ object, fields = [] }: Change): (FieldChange & ImageChange)[] {
  return fields.flatMap(({ path, from, to, hidden }) => {
    const isContainer = CONTAINER.test(path);
    const isImage = CONTAINER_IMAGE.test(path) || (object.group.includes('.') && CUSTOM_IMAGE.test(path));
    if (hidden || !(isContainer || isImage)) return [];
    const [before, after] = [from, to]
      .map((value) => (isContainer ? valueAt(value, 'image') : value))
      .map((value) => (typeof value === 'string' ? value : undefined));
    return before === after ? [] : { path: isContainer ? `${path}.image` : path, from: before, to: after };
  });
}

/** What a record keeps of a change, so that a continuation can still report it. */
export function inBrief(change: Change): Change {
  const { action, object, previous } = change;
  const fields = imageFieldsOf(change);
  return { action, object, ...(previous && { previous }), ...(fields.length > 0 && { fields }) };
}
