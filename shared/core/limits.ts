export const MIB = 1024 * 1024;

/** What a source may hold. Each is stated in docs/limits.md. */
export const LIMITS = {
  archiveBytes: 64 * MIB,
  unpackedBytes: 128 * MIB,
  /** In an archive, or under one path of any source. */
  files: 100_000,
  fileBytes: 32 * MIB,
  pathLength: 1024,
  /** Links followed to list one path. */
  links: 10_000,
  /** Of YAML and JSON in one app, with aliases written out. */
  appBytes: 64 * MIB,
  /** Keys, scalars, lists and maps in one app, with aliases written out. */
  appValues: 3_000_000,
  /** Lines and list items in one YAML document. */
  documentItems: 750_000,
  objects: 15_000,
  nesting: 100,
  apps: 5000,
  /** Reported for one app. Past this, reading stops. */
  problems: 1000,
};
