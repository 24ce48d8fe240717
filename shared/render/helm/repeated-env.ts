interface Variable {
  name?: unknown;
  value?: unknown;
}

/** `$$` is an escaped dollar, so it is matched first and left alone. */
const REFERENCE = /\$\$|\$\(([^)]*)\)/g;

/**
 * A container's `env` with each name once, and the same effect. The kubelet reads it in order, so the last entry of
 * a name wins, but a `$(NAME)` before that gets the earlier value. A plain earlier value is written into those
 * references. Any other stays in the list under a new name, which they then use.
 */
export function withoutShadowed(env: Variable[]): Variable[] {
  const variables = env.map((variable) => ({ ...variable }));
  return variables.filter((variable, index) => {
    const next = variables.findIndex(({ name }, at) => at > index && name === variable.name);
    if (next < 0) return true;
    const { name, value } = variable;
    const isPlain = typeof value === 'string' && /^[^$()]+$/.test(value);
    const newName = `${name}_SHADOWED_${index}`;
    let isUsed = false;
    for (const reader of variables.slice(index + 1, next + 1)) {
      if (typeof reader.value !== 'string') continue;
      reader.value = reader.value.replace(REFERENCE, (written, used?: string) => {
        if (used === undefined || used !== name) return written;
        isUsed = true;
        return isPlain ? value : `$(${newName})`;
      });
    }
    variable.name = newName;
    return isUsed && !isPlain;
  });
}
