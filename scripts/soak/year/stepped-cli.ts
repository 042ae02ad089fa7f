// The real command line, on a clock that starts at SOAK_START and moves on a minute for each SIGUSR2. Only the soak
// builds this entry, so the shipped program has no way to bend its time.
import { systemClock, VirtualClock } from '../../../src/core/clock.js';
import { TICKS_PER_MILLISECOND, TICKS_PER_MINUTE, UNIX_EPOCH } from '../../../src/core/types.js';

const clock = new VirtualClock(UNIX_EPOCH + BigInt(Date.parse(String(process.env.SOAK_START))) * TICKS_PER_MILLISECOND);
systemClock.now = () => clock.now();
systemClock.monotonic = () => clock.monotonic();
systemClock.at = (deadline, callback) => clock.at(deadline, callback);
process.on('SIGUSR2', () => clock.advance(TICKS_PER_MINUTE));

await import('../../../src/cli/main.js');
