import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { JSON_SCHEMA_NAME, jsonSchemaText } from '../src/project/schema.js';

const path = join(import.meta.dirname, '..', JSON_SCHEMA_NAME);

if (!process.argv.includes('--check')) {
  writeFileSync(path, jsonSchemaText());
} else if (!existsSync(path) || readFileSync(path, 'utf8') !== jsonSchemaText()) {
  console.error(`${JSON_SCHEMA_NAME} is stale. Run: npx tsx scripts/schema.ts`);
  process.exitCode = 1;
}
