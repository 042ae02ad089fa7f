/** The browser app, as gzip in base64 by file name. The build fills it in: see scripts/build-console.ts. */
export const files: Readonly<Record<string, string>> = {};
