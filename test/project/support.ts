import { toObjects } from '../../src/formats/objects.js';
import { applyScripts } from '../../src/project/apply.js';
import { checkProject } from '../../src/project/check.js';
import type { ProjectFiles } from '../../src/project/files.js';
import { type LoadOptions, loadProject } from '../../src/project/load.js';
import { Engine } from '../../src/runtime/engine.js';

export function filesOf(files: Record<string, string>): ProjectFiles {
  const under = (folder: string) =>
    Object.keys(files)
      .filter((name) => name.startsWith(folder))
      .map((name) => name.slice(folder.length).split('/')[0]);
  return { directory: '.', list: (folder) => under(folder ? `${folder}/` : ''), read: (path) => files[path] };
}

export function projectOf(files: Record<string, string>, options: LoadOptions = {}) {
  return loadProject(filesOf(files), { environment: {}, ...options });
}

/** An engine that takes one version of a script after another. */
export function database() {
  const engine = new Engine().start();
  return {
    engine,
    /** Gives the warnings. */
    async apply(...commands: string[]) {
      const project = projectOf({ 'schema.kql': commands.join('\n') });
      const warnings = await checkProject(engine, project);
      await applyScripts(engine, project);
      return warnings;
    },
    run: (text: string) => engine.execute({ text }),
    async rows(text: string) {
      const [{ schema, rows }] = await (text.startsWith('.') ? engine.execute({ text }) : engine.query({ text }));
      return toObjects(schema, rows);
    },
  };
}
