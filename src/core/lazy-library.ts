import { createRequire } from 'node:module';

/**
 * Loads a large library when it is first used, for code that is synchronous and so cannot `import()`, as KQL's functions
 * are. Its name must be among `LAZY_LIBRARIES` in scripts/bundle.ts, which keeps it apart in the package and the binary.
 */
export function lazyLibrary<Library>(name: string): () => Library {
  let library: Library | undefined;
  return () => (library ??= createRequire(import.meta.url)(name) as Library);
}
