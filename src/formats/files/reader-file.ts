/**
 * Where reader-worker.ts lies once it is built. The package's build fills it in: see scripts/bundle.ts. Without it, as in
 * the binary, files are read in place.
 */
export const readerFile: URL | undefined = undefined;
