import { parseArgs } from 'node:util';
import { messageOf } from '../src/core/errors.js';
import { killKafkaSource } from './soak/kafka.js';
import { killUnderLoad } from './soak/kills.js';
import { outgrowBudget } from './soak/memory.js';
import { strainSmallHeap } from './soak/small-heap.js';
import { playYear } from './soak/year/play.js';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    seed: { type: 'string', default: '1' },
    days: { type: 'string', default: '365' },
    only: { type: 'string' },
  },
});
const [kills, seed, days] = [positionals[0] ?? '200', values.seed, values.days].map(Number);

const parts: Record<string, () => Promise<void>> = {
  async kills() {
    await killUnderLoad('the embedded broker', kills, seed);
    await killUnderLoad('Mosquitto', kills, seed);
  },
  async kafka() {
    await killKafkaSource(kills, seed);
    // The mock cluster takes seconds over each rebalance.
    await killKafkaSource(Math.ceil(kills / 20), seed, 'soak');
  },
  budget: outgrowBudget,
  'small-heap': strainSmallHeap,
  year: () => playYear(days, seed),
};
const chosen = Object.keys(parts).filter((name) => name === (values.only ?? name));

if (chosen.length === 0 || ![kills, seed, days].every((number) => Number.isSafeInteger(number) && number > 0)) {
  const usage = `npm run soak -- [KILLS] [--seed N] [--days N] [--only ${Object.keys(parts).join('|')}]`;
  console.error(`Usage: ${usage}. KILLS and N are whole numbers from 1.`);
  process.exit(1);
}

try {
  for (const name of chosen) await parts[name]();
} catch (error) {
  console.error(`The soak failed with seed ${seed}. ${messageOf(error)}`);
  process.exit(1);
}
