/**
 * The code of encoder-worker.ts, so that neither the package nor the binary needs a file for it. The build fills it in:
 * see scripts/bundle.ts. Without it, columns are encoded in place.
 */
export const source: string = '';
