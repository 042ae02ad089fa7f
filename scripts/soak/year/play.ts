// A year on a small gateway. The server is the real one but for its clock, which the soak moves on a minute at a time,
// so retention, finished windows, merges and the rules' timers all run as often as they would in a year.
import { setTimeout as sleep } from 'node:timers/promises';
import { inTime, scratchFolder } from '../../../bench/sockets/program.js';
import { Packets, Publisher } from '../../../bench/sockets/publisher.js';
import { builtCli, Server } from '../../../bench/sockets/server.js';
import { seededRandom } from '../../../src/core/random.js';
import { SMALL_HEAP } from '../../../test/support/small-heap.js';
import { checkTables, checkViews } from './checks.js';
import { Cloud } from './cloud.js';
import { arrivalsIn, DEVICES, MINUTES_PER_DAY, messagesOf, RULES, SCHEMA, timeOf } from './plant.js';

const ALLOWED_MEGABYTES = 250;
/** From the third quarter of the run to the fourth. Garbage comes and goes by this much. */
const ALLOWED_GROWTH = 1.1;
const ALLOWED_RESTART_MILLISECONDS = 2000;
/** On average, in the first half of the run. The second has none, since a restart would hide a leak. */
const MINUTES_PER_KILL = 2 * MINUTES_PER_DAY;
/** The forward has this long after the last reading. Any longer, and every device would count as silent. */
const LAST_MINUTES = 10;

/** The server, and the devices' connection to it. */
class Site {
  private constructor(
    readonly server: Server,
    private readonly publisher: Publisher,
  ) {}

  static async start(project: string, minute: number): Promise<Site> {
    process.env.SOAK_START = timeOf(minute);
    const server = await Server.start(project, { nodeFlags: [SMALL_HEAP], cli: steppedCli() });
    return new Site(server, await Publisher.connect(server.mqttUrl));
  }

  /** Gives how many were acknowledged. */
  async send(packets: Packets): Promise<number> {
    return packets.count === 0 ? 0 : inTime('acknowledgements', this.publisher.send(packets));
  }

  passMinute(): void {
    this.server.program.signal('SIGUSR2');
  }

  async stop(signal?: NodeJS.Signals): Promise<void> {
    await this.server.program.stop(signal);
    this.publisher.close();
  }

  /** Those that it did not store. Sent again, the others would count twice. */
  async missingOf(numbers: readonly number[]): Promise<number[]> {
    const query = `Readings | where Number >= ${numbers[0]} | summarize stored = make_list(Number)`;
    const { stored } = await this.server.firstRow<{ stored: number[] }>(query);
    return numbers.filter((number) => !stored.includes(number));
  }
}

function packetsOf(numbers: readonly number[]): Packets {
  return new Packets(messagesOf(numbers), 1);
}

function steppedCli(): string {
  return builtCli('scripts/soak/year/stepped-cli.ts');
}

function projectFor(cloudUrl: string): string {
  const settings = {
    memory: '64MB',
    sources: [{ name: 'devices', mqtt: { topic: 'plant/+' }, table: 'Raw', mapping: 'Whole' }],
    rules: RULES,
    // The server's minutes pass while a send is under way.
    forward: [{ table: 'Minutes', timeout: '1d', kusto: { url: cloudUrl, database: 'Plant', mapping: 'Minutes' } }],
  };
  return scratchFolder({ 'schema.kql': SCHEMA, 'edgehouse.json': JSON.stringify(settings) });
}

export async function playYear(days: number, seed: number): Promise<void> {
  const random = seededRandom(seed);
  const minutes = days * MINUTES_PER_DAY;
  const cloud = new Cloud(minutes * DEVICES);
  const project = projectFor(await cloud.listen());
  let site = await Site.start(project, 0);
  let kills = 0;
  let peak = 0;
  const quarterPeaks = [0, 0, 0, 0];
  let packets = packetsOf(arrivalsIn(0));
  const began = performance.now();
  for (let minute = 0; minute < minutes; minute++) {
    if (minute < minutes / 2 && random() < 1 / MINUTES_PER_KILL) {
      peak = Math.max(peak, site.server.program.peakResidentMegabytes());
      const [acknowledged] = await Promise.all([
        site.send(packets),
        sleep(4 * random()).then(() => site.stop('SIGKILL')),
      ]);
      kills++;
      site = await Site.start(project, minute);
      const numbers = arrivalsIn(minute);
      const missing = await site.missingOf(numbers);
      if (missing.some((number) => numbers.indexOf(number) < acknowledged))
        throw new Error(`A kill at ${timeOf(minute)} lost readings that were acknowledged.`);
      packets = packetsOf(missing);
    }
    const [{ count }, sending] = [packets, site.send(packets)];
    // The next minute is made while the server works.
    packets = packetsOf(arrivalsIn(minute + 1));
    if ((await sending) < count) throw new Error('The broker ended the connection.');
    site.passMinute();
    if ((minute + 1) % (MINUTES_PER_DAY / 8) !== 0) continue;
    const resident = site.server.program.residentMegabytes();
    const quarter = Math.floor((4 * minute) / minutes);
    quarterPeaks[quarter] = Math.max(quarterPeaks[quarter], Math.round(resident));
    const [day, seconds] = [(minute + 1) / MINUTES_PER_DAY, Math.round((performance.now() - began) / 1000)];
    if (Number.isInteger(day))
      console.error(`Day ${day} of ${days} after ${seconds} s: ${kills} kills, ${resident.toFixed(0)} MB`);
  }
  for (let minute = 0; minute < LAST_MINUTES; minute++) {
    await sleep(500);
    site.passMinute();
  }
  peak = Math.max(peak, site.server.program.peakResidentMegabytes());

  await site.stop('SIGKILL');
  const stopped = performance.now();
  site = await Site.start(project, minutes + LAST_MINUTES);
  const restart = performance.now() - stopped;
  const disk = (await site.server.metric('disk_data_bytes')) / 2 ** 20;
  console.log(
    `${days} days with ${kills} kills left ${disk.toFixed(0)} MB on disk, and a restart after one more took ${restart.toFixed(0)} ms. ` +
      `Resident memory reached ${peak.toFixed(0)} MB. The most that was seen in each quarter: ${quarterPeaks.join(', ')}.`,
  );
  await checkViews(site.server, days);
  await checkTables(site.server, days);
  await site.stop();
  if (cloud.wrongRows.length > 0) throw new Error(`A wrong window was forwarded: ${cloud.wrongRows[0]}`);
  if (cloud.windows !== minutes * DEVICES)
    throw new Error(`${cloud.windows} of ${minutes * DEVICES} windows were forwarded.`);
  console.log('The views, the forwarded windows, the alerts and the retention are right.');

  if (peak > ALLOWED_MEGABYTES) throw new Error(`Resident memory may not pass ${ALLOWED_MEGABYTES} MB.`);
  if (quarterPeaks[3] > ALLOWED_GROWTH * quarterPeaks[2]) throw new Error('Resident memory has not levelled off.');
  if (restart > ALLOWED_RESTART_MILLISECONDS)
    throw new Error(`A restart may not take over ${ALLOWED_RESTART_MILLISECONDS} ms.`);
}
