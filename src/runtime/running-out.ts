import type { Finding } from '../health/problems.js';
import type { DiskJournal } from '../storage/disk-journal.js';
import { Dropper } from '../storage/dropper.js';
import { Forecast } from '../storage/forecast.js';
import type { StorageHost } from '../storage/host.js';
import type { MemoryBudget } from '../storage/memory.js';
import type { RoomSettings } from '../storage/settings.js';
import type { ViewKeeper } from '../storage/view-keeper.js';

const REFUSAL = 'new rows are refused';
const DROPPING = 'the oldest rows are dropped';

interface Parts {
  readonly memory: MemoryBudget;
  readonly journal: DiskJournal | undefined;
  readonly keeper: ViewKeeper;
}

/** Warns before memory or the disk is full, and drops the oldest rows if the settings say so. */
export function watchRoom(engine: StorageHost, settings: RoomSettings, { memory, journal, keeper }: Parts): void {
  const store = journal ?? memory;
  const dropper = new Dropper(engine, store.room, keeper, () =>
    journal ? journal.checkpoints.request() : memory.measure(),
  );
  store.makeRoom = () => {
    if (settings.whenFull !== 'dropOldest') return false;
    dropper.makeRoom();
    return dropper.isBusy;
  };
  const forecasts = new Map([['memory', new Forecast(engine, memory.room)]]);
  if (journal) forecasts.set('disk', new Forecast(engine, journal.room));
  engine.problems.watch(function* (): Generator<Finding> {
    for (const [name, forecast] of forecasts) {
      const drops = settings.whenFull === 'dropOldest' && (name === 'disk' || !journal);
      const warning = forecast.warning(drops ? DROPPING : REFUSAL);
      if (warning !== undefined && !(drops && dropper.isDropping)) yield [`${name} space`, warning];
    }
  });
  engine.metrics.gauge('edgehouse_seconds_until_full', 'How long the room lasts at the present rate.', () =>
    Array.from(forecasts, ([room, forecast]) => ({ labels: { room }, value: forecast.secondsLeft() })),
  );
}
