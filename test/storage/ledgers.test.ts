import { expect, test } from 'vitest';
import { record } from '../../src/core/shape.js';
import { openRig } from './support.js';

test("a ledger's values last under their shape's names, whatever the code calls them", async () => {
  const rig = await openRig();
  const ledger = rig.engine.ledger('marks', record({ row: 'r' }));
  ledger.set('in the checkpoint', { row: 1 });
  await rig.checkpoint();
  ledger.set('in the log', { row: 2 });
  await rig.engine.durable();
  expect(ledger.get('in the log')).toEqual({ row: 2 });
  // This run never asks for the ledger, and must store it again as it was.
  const second = await rig.afterPowerCut();
  await second.checkpoint();
  const { engine } = await second.afterPowerCut();
  for (let opened = 0; opened < 2; opened++) {
    const { entries } = engine.ledger('marks', record({ firstRow: 'r' }));
    expect([...entries.values()]).toEqual([{ firstRow: 1 }, { firstRow: 2 }]);
  }
});
