import { describe, expect, test } from 'vitest';
import { Gateway } from './harness.js';

const HOUR = 3600;
/** Seconds from the harness's date, in June 2025, back to early 1970. */
const UNSET = -1_749_988_000;
const dated = (keys) => new Gateway([{ property: 'Level', timeColumn: 'At', ...keys }]);

/** A row a second from 1 to 24, all at 200, after the rows that upset the clock. */
function after(gateway, first, offset) {
  gateway.send(0, ...first.map((At) => ({ At, Level: 1 })));
  for (let second = 1; second <= 24; second++)
    gateway.wait(second - 1).send(second, { At: second + offset, Level: 200 });
  return gateway;
}

describe.each([
  ['restarts at 1970', [0], UNSET, 24],
  ['steps back an hour', [0], -HOUR, 22],
  ['sends one row 4 minutes ahead', [0, 240], 0, 22],
])('a device that %s', (_, first, offset, judged) => {
  test('is still judged', () => {
    expect(after(dated({ when: { isAbove: 80 } }), first, offset).alerts).toHaveLength(judged);
  });

  test('is not silent while it sends', () => {
    expect(after(dated({ when: { noPresenceOfData: '1500ms' } }), first, offset).seen).toEqual([]);
  });

  test('stays for as long as it really does', () => {
    const gateway = after(dated({ when: { isAbove: 80 }, andStays: '15s' }), first, offset);
    const firstJudged = 25 - judged;
    expect(gateway.seen).toEqual([`a@${firstJudged + 15 + (offset === UNSET ? 0 : offset)}`]);
  });

  test('is still summarized, in steps of its new dates', () => {
    const summarize = { function: 'minimum', window: '10s' };
    const gateway = after(dated({ when: { isAbove: 80 }, summarize }), first, offset);
    expect(gateway.seen.at(-1)).toBe(`a@${20 + (offset === UNSET ? 0 : offset)}`);
  });
});

test('a hot row dated 1970 has not stayed for decades', () => {
  const gateway = dated({ when: { isAbove: 80 }, andStays: '10m' });
  expect(gateway.send(0, { At: UNSET, Level: 200 }).send(1, { At: 1, Level: 1 }).wait(HOUR).seen).toEqual([]);
});

test('nor has it when the gateway was in 1970 too', () => {
  const gateway = dated({ when: { isAbove: 80 }, andStays: '10m' });
  gateway.step = UNSET;
  gateway.send(0, { At: UNSET, Level: 200 }).step = 0;
  expect(gateway.send(1, { At: 1, Level: 200 }).wait(599).seen).toEqual([]);
  expect(gateway.wait(600).seen).toEqual(['a@600']);
});

test('bursts of retransmissions move nothing, however often they come', () => {
  const burst = [-50, -40, -30].map((At) => ({ At, Level: 200 }));
  const gateway = dated({ when: { isAbove: 80 } }).send(0, { At: 0, Level: 1 });
  for (const second of [1, 10, 20]) gateway.send(second, ...burst);
  expect(gateway.seen).toEqual([]);
  expect(gateway.engine.list()[0].lateRows).toBe(9);
});

test('a clock that is set back twice is followed twice', () => {
  const gateway = dated({ when: { isAbove: 80 } })
    .send(0, { At: 0, Level: 1 })
    .send(1, { At: -60, Level: 1 });
  for (const second of [10, 20]) gateway.restart().send(second, { At: second - HOUR, Level: 200 });
  expect(gateway.seen).toEqual([`a@${20 - HOUR}`]);
});

test('a late row is presence, and does not become the latest row', () => {
  const gateway = dated({ when: { noPresenceOfData: '10s' } })
    .send(0, { At: 0, Level: 1 })
    .send(8, { At: -5, Level: 2 });
  expect(gateway.wait(60).seen).toEqual(['a@18']);
  expect(gateway.alerts[0].value).toBe(1n);
});

test("one device's clock does not affect another's", () => {
  const gateway = dated({ when: { isAbove: 80 }, andStays: '10s' }).send(0, { Device: 'b', At: 0, Level: 200 });
  expect(after(gateway, [0, 240], -HOUR).seen[0]).toBe('b@10');
});
