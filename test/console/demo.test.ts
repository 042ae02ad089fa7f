import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { City } from '../../src/cli/demo/city.js';
import { demoProject, loadReferences } from '../../src/cli/demo/project.js';
import { MILLISECONDS_PER_CITY_MINUTE, SEED } from '../../src/cli/demo/simulator.js';
import { VirtualClock } from '../../src/core/clock.js';
import { seededRandom } from '../../src/core/random.js';
import { TICKS_PER_MILLISECOND, TICKS_PER_SECOND, UNIX_EPOCH } from '../../src/core/types.js';
import { toObjects } from '../../src/formats/objects.js';
import { applyRules, applyScripts } from '../../src/project/apply.js';
import { loadProject } from '../../src/project/load.js';
import { Engine } from '../../src/runtime/engine.js';

/** The demo's alerts on a virtual clock, each with the second at which it was raised. */
async function alertsOver(seconds: number) {
  const clock = new VirtualClock(UNIX_EPOCH);
  const engine = new Engine({ clock }).start();
  const project = loadProject(demoProject());
  await applyScripts(engine, project);
  await loadReferences(engine);
  applyRules(engine, project);
  const alerts: { rule: string; second: number }[] = [];
  engine.events.on('alerts', (raised) => {
    alerts.push(...raised.map(({ rule }) => ({ rule, second: Number(clock.monotonic() / TICKS_PER_SECOND) })));
  });
  const [{ schema, rows }] = await engine.query({ text: 'Stations' });
  const city = new City(toObjects(schema, rows) as never, seededRandom(SEED));
  const inlet = engine.inlet({ source: 'test', table: 'RawReports', format: 'json' });
  for (let time = MILLISECONDS_PER_CITY_MINUTE; time <= seconds * 1000; time += MILLISECONDS_PER_CITY_MINUTE) {
    clock.advance(BigInt(MILLISECONDS_PER_CITY_MINUTE) * TICKS_PER_MILLISECOND);
    const reports = city.step().map((report) => ({ ...report, Timestamp: new Date(time) }));
    engine.accept(inlet, { payload: Buffer.from(JSON.stringify(reports)) });
    await engine.durable();
  }
  return { alerts, rules: project.rules.map(({ definition }) => definition.name) };
}

describe('the demo', () => {
  it('alerts early, by every rule, and neither floods nor goes quiet over two city days', async () => {
    const { alerts, rules } = await alertsOver(720);
    const perMinute = Array.from(
      { length: 12 },
      (_, minute) => alerts.filter(({ second }) => Math.floor(second / 60) === minute).length,
    );
    expect(alerts[0].second).toBeLessThan(5);
    expect(new Set(alerts.filter(({ second }) => second < 60).map(({ rule }) => rule))).toEqual(new Set(rules));
    expect(Math.min(...perMinute)).toBeGreaterThan(10);
    expect(Math.max(...perMinute)).toBeLessThan(80);
  });

  it('keeps what is written to its project in memory', () => {
    const before = readFileSync('examples/bikes/edgehouse.yaml', 'utf8');
    const files = demoProject();
    files.write('edgehouse.yaml', 'rules: []');
    expect(files.read('edgehouse.yaml')).toBe('rules: []');
    expect(demoProject().read('edgehouse.yaml')).toContain('ran-out');
    expect(readFileSync('examples/bikes/edgehouse.yaml', 'utf8')).toBe(before);
  });
});
