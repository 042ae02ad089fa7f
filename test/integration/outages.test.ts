import { join } from 'node:path';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { Gateway } from '../../src/gateway/gateway.js';
import { connectors } from '../../src/net/registry.js';
import { folder } from '../../src/project/files.js';
import { between, objectsOf } from '../forward/support.js';
import { folderWith, writeFiles } from '../support/cli.js';
import { type LineState, lineTo } from '../support/line.js';
import { LOOPBACK } from '../support/network.js';
import { type FarSide, farSides } from './far-sides.js';

const PATIENCE = { timeout: 40_000, interval: 25 };
const RULE = { name: 'any', table: 'T', property: 'N', when: { isAbove: 0 }, message: 'n={N}.', actions: ['far'] };

/** The project that uses a connector in each role. */
const projects: Record<string, (connector: object, timeout: string) => object> = {
  sources: (connector) => ({ sources: [{ name: 'far', table: 'T', ...connector }] }),
  targets: (connector, timeout) => ({ forward: [{ table: 'T', every: '10ms', timeout, ...connector }] }),
  origins: (connector, timeout) => ({ references: [{ table: 'T', refresh: '100ms', timeout, ...connector }] }),
  actions: (connector) => ({ rules: [RULE], actions: { far: connector } }),
};

/** A gateway with a data folder, which has passed the number 1 to or from the far side. */
async function connected(role: string, kind: string, far: FarSide, timeout = '30s') {
  const line = await lineTo(far.port);
  const isInbound = role === 'sources' || role === 'origins';
  const files = (limit: string) => ({
    'schema.kql': '.create table T (N: long)',
    'edgehouse.json': JSON.stringify({
      listen: LOOPBACK,
      ...projects[role]({ [kind]: far.settings(line.port, limit) }, limit),
    }),
  });
  const directory = folderWith(files(timeout));
  const start = () => Gateway.start(folder(directory), { dataDir: join(directory, 'data') });
  if (isInbound) await far.offer?.(1);
  let gateway = await start();
  onTestFinished(() => gateway.close());
  const problems = () => gateway.engine.problems.list().map(({ cause }) => cause);
  const rig = {
    line,
    problems,
    engine: () => gateway.engine,
    pass: (number: number) =>
      isInbound ? far.offer?.(number) : gateway.engine.execute({ text: `.append T <| print N = ${number}` }),
    /** Every number up to this has arrived, and health is good. */
    settled: (last: number) =>
      vi.waitFor(async () => {
        // The first retry of an alert would come only after some seconds.
        gateway.outbox.retry({});
        const numbers = isInbound ? (await objectsOf(gateway.engine, 'T')).map(({ N }) => N) : far.received?.();
        // What goes out is sent at least once, and what comes in is stored exactly once.
        expect(isInbound ? numbers : [...new Set(numbers)]).toEqual(between(1, last));
        expect(problems()).toEqual([]);
      }, PATIENCE),
    /** The number 2 is held up, and health says so. */
    async fail(state: LineState) {
      line.set(state);
      await rig.pass(2);
      await vi.waitFor(() => expect(problems()).toHaveLength(1), PATIENCE);
    },
    reload(limit = timeout) {
      writeFiles(directory, files(limit));
      return gateway.reload();
    },
    async restart() {
      await gateway.close();
      gateway = await start();
    },
  };
  if (!isInbound) await rig.pass(1);
  await rig.settled(1);
  return rig;
}

it('every connector that uses the network has a far side', () => {
  const kindsOf = (roles: object) =>
    Object.entries(roles).flatMap(([role, kinds]) => Object.keys(kinds).map((kind) => `${role} ${kind}`));
  expect([...kindsOf(farSides), 'origins file'].sort()).toEqual(kindsOf(connectors).sort());
});

const cases = Object.entries(farSides).flatMap(([role, kinds]) => Object.keys(kinds).map((kind) => [role, kind]));

describe.each(cases)('%s: %s', (role, kind) => {
  const start = async (timeout?: string) => connected(role, kind, await farSides[role][kind](), timeout);

  it.each([
    ['refuse', '30s'],
    ['hang', '1s'],
  ] as const)('loses nothing to a line that does %s, and says so meanwhile', async (state, timeout) => {
    const rig = await start(timeout);
    await rig.fail(state);
    rig.line.set('up');
    await rig.settled(2);
  });

  it('takes a slow line for no failure', async () => {
    const rig = await start();
    const changed = vi.fn();
    rig.engine().problems.events.on('changed', changed);
    rig.line.set('slow');
    await rig.pass(2);
    await rig.settled(2);
    expect(changed).not.toHaveBeenCalled();
  });

  it('goes on through a reload in an outage, and through one that changes it', async () => {
    const rig = await start();
    await rig.fail('refuse');
    await rig.reload();
    expect(rig.problems()).toHaveLength(1);
    rig.line.set('up');
    await rig.settled(2);
    await rig.reload('29s');
    await rig.pass(3);
    await rig.settled(3);
  });

  it('goes on through a restart in an outage', async () => {
    const rig = await start();
    await rig.fail('refuse');
    await rig.restart();
    await vi.waitFor(() => expect(rig.problems()).toHaveLength(1), PATIENCE);
    rig.line.set('up');
    await rig.settled(2);
  });
});
