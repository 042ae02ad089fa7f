import { parseDocument } from 'yaml';
import { invalid } from '../../core/errors.js';
import { loadFormat } from '../../formats/registry.js';
import type { ProjectFiles } from '../../project/files.js';
import type { Engine } from '../../runtime/engine.js';
import { files } from './files.js';

const CONFIG = 'edgehouse.yaml';

/** examples/bikes in memory. Its references are paths on a disk, so `loadReferences` takes their place. */
export function demoProject(): ProjectFiles {
  const config = parseDocument(files[CONFIG]);
  config.delete('references');
  const texts = new Map(Object.entries({ ...files, [CONFIG]: config.toString() }));
  return {
    directory: 'Bike city',
    list: () => [...texts.keys()],
    read(path) {
      const text = texts.get(path);
      if (text === undefined) throw invalid(`The demo has no file ${path}.`);
      return text;
    },
    write: (path, text) => void texts.set(path, text),
  };
}

export async function loadReferences(engine: Engine): Promise<void> {
  const { references } = parseDocument(files[CONFIG]).toJS() as { references: { table: string; file: string }[] };
  for (const { table, file } of references) {
    const format = file.endsWith('.csv') ? 'csv' : 'json';
    await loadFormat(format);
    const inlet = engine.inlet({ source: file, table, format, ignoreFirstRecord: format === 'csv' });
    engine.accept(inlet, { payload: Buffer.from(files[file]) });
  }
  await engine.durable();
}
