import * as z from 'zod';
import { invalid } from '../../core/errors.js';
import { type FileFormat, formatByExtension, memoryInput } from '../../formats/files/input.js';
import { defineOrigin, digestOf, MAX_DOWNLOAD_BYTES, timeoutOf } from '../../references/origin.js';
import { checkRequest, conditionalGet } from './fetch.js';

const FORMAT_BY_TYPE: readonly (readonly [RegExp, FileFormat])[] = [
  [/ndjson|jsonl/i, 'jsonl'],
  [/json/i, 'json'],
  [/csv|separated-values/i, 'csv'],
  [/msgpack/i, 'msgpack'],
  [/arrow/i, 'arrow'],
  [/parquet/i, 'parquet'],
];

export const urlOrigin = defineOrigin({
  settings: z.string(),
  describe: () => 'from a server',
  create(url, { config }) {
    const { origin, pathname } = checkRequest(url, config.headers);
    return {
      async latest(loaded, signal) {
        const fetched = await conditionalGet(url, {
          headers: config.headers,
          validators: { etag: loaded?.etag, lastModified: loaded?.lastModified },
          timeout: timeoutOf(config),
          maxBytes: MAX_DOWNLOAD_BYTES,
          signal,
        });
        if (!fetched) return undefined;
        const { chunks, contentType, validators } = fetched;
        const format =
          config.format ?? FORMAT_BY_TYPE.find(([type]) => type.test(contentType))?.[1] ?? formatByExtension(pathname);
        if (!format)
          throw invalid(`${origin} sent the type '${contentType}'. Say what it holds, as in \`format: csv\`.`);
        const input = memoryInput(`the answer of ${origin}`, format, chunks);
        return { bookmark: { tag: await digestOf(input), ...validators }, input };
      },
    };
  },
});
