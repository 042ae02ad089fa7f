import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import type { Batch } from '../../src/columns/batch.js';
import type { ScalarType, Schema } from '../../src/core/types.js';
import { describeFault } from '../../src/formats/files/faults.js';
import { type FileFormat, type FileInput, memoryInput } from '../../src/formats/files/input.js';
import type { ReadOptions } from '../../src/formats/files/options.js';
import { FileRows } from '../../src/formats/files/rows.js';
import { asFlag } from '../../src/formats/settings.js';
import { jsonArrays } from '../../src/formats/text-encoders.js';

/** `a:long b:string` */
export function schemaOf(text: string): Schema {
  return text.split(' ').map((field) => ({ name: field.split(':')[0], type: field.split(':')[1] as ScalarType }));
}

export function inputOf(format: FileFormat, content: string | Uint8Array, chunkBytes = 65_536): FileInput {
  const bytes = Buffer.from(content);
  const parts = Array.from({ length: Math.ceil(bytes.length / chunkBytes) }, (_, index) =>
    bytes.subarray(index * chunkBytes, (index + 1) * chunkBytes),
  );
  return memoryInput(`data.${format}`, format, parts);
}

export function valuesOf(schema: Schema, rows: Batch): unknown[][] {
  return jsonArrays(schema, rows).map((row) => JSON.parse(row));
}

export async function drain(file: FileRows) {
  const rows: unknown[][] = [];
  const faults: string[] = [];
  for await (const piece of file.pieces()) {
    rows.push(...valuesOf(file.schema, piece.rows));
    faults.push(...piece.faults.map((fault) => `${fault.kind} ${describeFault(fault)}`));
  }
  return { rows, faults };
}

export async function read(input: FileInput, schema: string, options: Partial<ReadOptions> = {}) {
  return drain(await FileRows.open(input, schemaOf(schema), { setting: asFlag, ...options }));
}

/** A folder that lasts as long as the test. */
export function scratch(files: Record<string, string> = {}) {
  const directory = mkdtempSync(join(tmpdir(), 'edgehouse-'));
  onTestFinished(() => rmSync(directory, { recursive: true, force: true }));
  const write = (name: string, text: string) => {
    mkdirSync(dirname(join(directory, name)), { recursive: true });
    writeFileSync(join(directory, name), text);
  };
  for (const [name, text] of Object.entries(files)) write(name, text);
  return { directory, write };
}
