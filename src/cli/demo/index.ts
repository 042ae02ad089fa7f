import { toObjects } from '../../formats/objects.js';
import { Gateway } from '../../gateway/gateway.js';
import type { Engine } from '../../runtime/engine.js';
import { untilStopped } from '../signals.js';
import { plainLog, printAlerts, styled } from '../terminal.js';
import type { StationPlan } from './city.js';
import { demoProject, loadReferences } from './project.js';
import { startSimulator } from './simulator.js';

const MILLISECONDS_BETWEEN_TOTALS = 5000;

function say(text: string): void {
  process.stderr.write(`${text}\n`);
}

function totalsOf({ database }: Engine): string {
  const count = (rows = 0): string => rows.toLocaleString('en-US');
  return [
    `bronze RawReports ${count(database.tables.get('RawReports')?.rows.length)}`,
    `silver Reports ${count(database.tables.get('Reports')?.rows.length)}`,
    `gold Latest ${count(database.views.get('Latest')?.length)}`,
    `Alerts ${count(database.tables.get('Alerts')?.rows.length)}`,
  ].join('  →  ');
}

export async function demoCommand(addresses: { readonly http?: string; readonly mqtt?: string }): Promise<void> {
  const gateway = await Gateway.start(demoProject(), {
    ...addresses,
    log: plainLog,
    onOpen: (engine) => printAlerts(engine, true),
  });
  const { engine, network } = gateway;
  const stopped = untilStopped();
  try {
    await loadReferences(engine);
    const [{ schema, rows }] = await engine.query({ text: 'Stations | project Station, Kind, Capacity' });
    const stopSimulator = await startSimulator(
      network.mqttUrl ?? '',
      toObjects(schema, rows) as unknown as StationPlan[],
    );
    say(`${styled('bold', 'The Edgehouse bike city', process.stderr)}: ${rows.length} stations, and the morning rush is starting.

  Console  ${network.httpUrl}
  MQTT     ${network.mqttUrl}
  Query    edgehouse query --url ${network.httpUrl} "Latest | top 5 by Bikes asc"

Alerts follow. Ctrl-C stops the demo, which keeps nothing.\n`);
    const totals = setInterval(() => say(styled('dim', totalsOf(engine), process.stderr)), MILLISECONDS_BETWEEN_TOTALS);
    await stopped;
    clearInterval(totals);
    await stopSimulator();
  } finally {
    await gateway.close();
  }
}
