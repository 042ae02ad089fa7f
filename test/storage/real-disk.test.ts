import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdtempSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { expect, onTestFinished, test } from 'vitest';
import { FORMAT_VERSION } from '../../src/storage/checkpoint-file.js';
import { nodeDisk } from '../../src/storage/disk.js';
import { numbers, openRig } from './support.js';

function scratch() {
  const folder = mkdtempSync(join(tmpdir(), 'edgehouse-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}

const open = (dataDir) => openRig({ dataDir, disk: nodeDisk });

test('files are private', async () => {
  const dataDir = join(scratch(), 'new', 'data');
  const rig = await open(dataDir);
  await rig.execute('.create table T (N: long)');
  rig.ingest('T', numbers(70_000));
  await rig.engine.close();
  for (const name of ['.', ...readdirSync(dataDir, { recursive: true })]) {
    const status = statSync(join(dataDir, name));
    expect([name, status.mode & 0o777]).toEqual([name, status.isDirectory() ? 0o700 : 0o600]);
  }
  expect(readdirSync(join(dataDir, 'tables', 'T'))).toEqual(['0000000001.parquet', '0000000002.parquet']);
});

test('a folder has one holder at a time', async () => {
  const dataDir = scratch();
  const first = await open(dataDir);
  await expect(open(dataDir)).rejects.toThrow(`${dataDir} is in use`);
  await first.engine.close();
  await (await open(dataDir)).engine.close();
});

test('a folder that is removed while in use takes no more rows, and its successor is left alone', async () => {
  const dataDir = join(scratch(), 'data');
  const first = await open(dataDir);
  await first.execute('.create table Old (N: long)');
  first.ingest('Old', numbers(1));
  await first.engine.durable();
  rmSync(dataDir, { recursive: true });
  const second = await open(dataDir);
  await second.execute('.create table New (N: long)');
  await second.engine.close();
  first.ingest('Old', numbers(1));
  await expect(first.engine.durable()).rejects.toThrow('removed or moved while in use');
  await expect(first.engine.close()).rejects.toThrow('removed or moved while in use');
  const third = await open(dataDir);
  expect(await third.count('New')).toBe(0);
  await third.engine.close();
});

test('a path that is no folder is refused by name', async () => {
  const path = join(scratch(), 'file');
  writeFileSync(path, '');
  await expect(open(path)).rejects.toThrow(`The data folder ${path} cannot be used`);
});

test('another process is kept out while it lives, and leaves every acknowledged row when it is killed', async () => {
  const dataDir = scratch();
  const script = join(import.meta.dirname, 'endless-writer.ts');
  const child = spawn(process.execPath, ['--import', 'tsx', script, dataDir], { stdio: ['ignore', 'pipe', 'inherit'] });
  onTestFinished(() => child.kill('SIGKILL'));
  const exited = once(child, 'exit');
  let acknowledged = 0;
  for await (const line of createInterface(child.stdout)) {
    acknowledged = Number(line);
    if (acknowledged !== 200_000) continue;
    await expect(open(dataDir)).rejects.toThrow('is in use');
    child.kill('SIGKILL');
  }
  await exited;
  const rig = await open(dataDir);
  const [[count, sum]] = await rig.rows('T | summarize count(), sum(N)');
  expect(count).toBeGreaterThanOrEqual(Math.max(acknowledged, 200_000));
  expect(sum).toBe((count * (count - 1)) / 2);
  await rig.engine.close();
});

test.each(Array.from({ length: FORMAT_VERSION }, (_, index) => index + 1))(
  'a folder of format %i opens',
  async (format) => {
    const dataDir = scratch();
    cpSync(join(import.meta.dirname, '..', 'fixtures', `format-${format}`), dataDir, { recursive: true });
    const rig = await open(dataDir);
    expect(await rig.rows('Readings | project Device, Celsius, Extra')).toEqual([
      ['chunk', 1.5, { list: [1, 'ø'] }],
      ['tail', 90, null],
      ['log', null, true],
      ['log', 91, 2 ** 40],
    ]);
    expect(await rig.rows('Totals')).toEqual([
      ['chunk', 1, 1],
      ['tail', 1, 1],
      ['log', 2, 1],
    ]);
    expect(await rig.column('Hot(90) | project Device')).toEqual(['log']);
    expect(await rig.column('Alerts | project object')).toEqual(['tail', 'log']);
    expect([...rig.engine.ledger('cursor').entries]).toEqual([
      ['checkpoint', 1n],
      ['log', { row: 4 }],
    ]);
    await rig.wait(59);
    expect(rig.alerts).toEqual([]);
    await rig.wait(1);
    expect(rig.alerts.map(({ rule, object }) => `${rule} ${object}`).sort()).toEqual([
      'silent chunk',
      'silent log',
      'silent tail',
    ]);
    await rig.engine.close();
  },
);

test('dead letters that release 0.1.0 left in its checkpoint and its log get the new column', async () => {
  const dataDir = scratch();
  cpSync(join(import.meta.dirname, '..', 'fixtures', 'format-1-letters'), dataDir, { recursive: true });
  for (const added of ['new', 'newer']) {
    const { engine } = await open(dataDir);
    engine.accept(engine.inlet({ source: 's', table: 'T', format: 'json' }), {
      payload: Buffer.from(added),
      retained: true,
    });
    await engine.close();
  }
  const rig = await open(dataDir);
  expect(await rig.rows('DeadLetters | project Id, Payload, Retained')).toEqual([
    [1, 'checkpoint', null],
    [2, 'log', null],
    [3, 'new', true],
    [4, 'newer', true],
  ]);
  await rig.engine.close();
});
