import { describe, expect, it } from 'vitest';
import { scratchDirectory } from '../support/network.js';
import { between, cluster, forwarding, forwardTo, SCHEMA } from './support.js';

const PATIENT = { timeout: '1000d' };

/** Rows 1 to 5 have been sent, and 6 to 10 wait for a far side that is away until `sent` is called. */
async function halfSent(dataDir?: string) {
  const far = await cluster();
  const near = await forwarding([forwardTo(far.url, PATIENT)], { dataDir });
  await near.add(1, 5);
  await near.until(() => near.metric('unsent_rows') === 0);
  far.answer = () => ({ status: 503 });
  await near.add(6, 10);
  await near.until(() => near.metric('failures_total') > 0);
  const sent = async (gateway = near) => {
    far.answer = () => ({});
    await gateway.until(() => gateway.metric('unsent_rows') === 0);
    return far.numbers.slice(5);
  };
  return { far, near, sent };
}

const COMMANDS: [command: string, sent: number[], skipped: number][] = [
  ['.delete table T records <| T | where N < 3', between(6, 10), 0],
  ['.delete table T records <| T | where N in (2, 5, 6, 9)', [7, 8, 10], 2],
  ['.clear table T data', [], 5],
  ['.set-or-replace T <| range N from 20 to 39 step 1 | extend Text = ""', between(20, 39), 5],
  ['.alter-merge table T (More: real)', between(6, 10), 0],
  ['.rename column T.Text to Words', between(6, 10), 0],
  ['.drop table T\n\n.set T <| range N from 20 to 39 step 1 | extend Text = ""', between(20, 39), 5],
  ['.set U <| print N = 20, Text = ""\n\n.rename tables Old = T, T = U', [...between(6, 10), 20], 0],
];

describe.each(COMMANDS)('%s', (command, expected, skipped) => {
  it('sends each row that is left once', async () => {
    const { near, sent } = await halfSent();
    await near.run(command);
    expect(await sent()).toEqual(expected);
    expect(near.metric('skipped_rows_total')).toBe(skipped);
    expect(near.logged.some((line) => line.includes(`will not send ${skipped} rows`))).toBe(skipped > 0);
  });

  it('does so too in a script at a restart', async () => {
    const dataDir = scratchDirectory();
    const { far, near, sent } = await halfSent(dataDir);
    await near.close();
    const again = await forwarding([forwardTo(far.url, PATIENT)], { dataDir, script: `${SCHEMA}\n\n${command}` });
    expect(await sent(again)).toEqual(expected);
  });
});

it('keeps its place when rows are deleted during a send', async () => {
  const far = await cluster();
  const near = await forwarding([forwardTo(far.url, { ...PATIENT, maxRows: 4 })]);
  for (const number of between(1, 10)) await near.add(number, number);
  far.answer = () => {
    far.answer = () => ({});
    void near.run('.delete table T records <| T | where N in (2, 7)');
    return {};
  };
  await near.until(() => near.metric('unsent_rows') === 0);
  expect(far.numbers).toEqual([1, 2, 3, 4, 5, 6, 8, 9, 10]);
});

it('follows a renamed table, and says so until the settings do', async () => {
  const { far, near, sent } = await halfSent();
  await near.run('.rename table T to U');
  expect(near.engine.problems.causeOf('forward T')).toMatch(/'T' is now 'U'/);
  await near.add(11, 12, 'U');
  await near.reload([forwardTo(far.url, { ...PATIENT, table: 'U' })]);
  expect(await sent()).toEqual(between(6, 12));
  expect([...near.engine.problems.list().map(({ name, cause }) => [name, cause])]).toEqual([]);
});

it('goes on after a restart, under another name too', async () => {
  const dataDir = scratchDirectory();
  const { far, near, sent } = await halfSent(dataDir);
  await near.close();
  const again = await forwarding([forwardTo(far.url, { ...PATIENT, name: 'cloud' })], { dataDir });
  expect(await sent(again)).toEqual(between(6, 10));
});

it('lets retention go on, and says what was unsent, once the forward is removed', async () => {
  const { near } = await halfSent();
  await near.run('.alter-merge table T policy retention softdelete = 1m');
  await near.reload([]);
  expect(near.logged.at(-1)).toMatch(/will not send 5 rows/);
  await near.until(() => near.engine.database.table('T').rows.length === 0, 10);
  expect([...near.engine.problems.list().map(({ name, cause }) => [name, cause])]).toEqual([]);
});

it.each([
  [false, [2]],
  [true, [1, 2]],
])('with backfill %s sends %j, at the latest as it closes', async (backfill, expected) => {
  const far = await cluster();
  const script = `${SCHEMA}\n\n.append T <| print N = 1, Text = ''`;
  const near = await forwarding([forwardTo(far.url, { backfill })], { script });
  await near.add(2, 2);
  await near.close();
  expect(far.numbers).toEqual(expected);
});
