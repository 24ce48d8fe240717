/** Whether text matches a pattern in which `*` stands for any run of characters. */
export function matchesPattern(pattern: string, text: string): boolean {
  if (pattern === '*' || !pattern.includes('*')) return pattern === '*' || pattern === text;
  return new RegExp(`^${pattern.split('*').map(RegExp.escape).join('.*')}$`).test(text);
}
