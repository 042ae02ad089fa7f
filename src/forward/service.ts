import { isDeepStrictEqual } from 'node:util';
import type { Service } from '../connector/service.js';
import { type Clock, systemClock } from '../core/clock.js';
import { invalid } from '../core/errors.js';
import { kustoDestination } from '../net/kusto/target.js';
import { mqttDestination } from '../net/mqtt/target.js';
import { checkTopic } from '../net/mqtt/topics.js';
import type { ProjectCheck, Trial } from '../project/check.js';
import type { Project } from '../project/load.js';
import { warnOfSplitState } from '../project/split-state.js';
import { DEAD_LETTERS } from '../runtime/dead-letters/table.js';
import type { Engine } from '../runtime/engine.js';
import { checkBroker, type Network } from '../server/server.js';
import { cursorsOf } from './cursors.js';
import type { Destination } from './destination.js';
import { Forwarder, keepsNoRows } from './forwarder.js';
import { type ForwardConfig, forwardNameOf } from './settings.js';

export const checkForwarding: ProjectCheck = (trial) => {
  const { config, files } = trial.project;
  const names = new Set<string>();
  for (const [index, forward] of (config.forward ?? []).entries()) {
    const { table, kusto, mqtt } = forward;
    const name = forwardNameOf(forward);
    trial.at(['forward', index], () => {
      if (names.has(name)) throw invalid(`Another forward is named '${name}'. Give one of them a 'name'.`);
      names.add(name);
    });
    trial.at(['forward', index, 'table'], () => checkTable(trial, table));
    if (kusto) trial.at(['forward', index, 'kusto'], () => kustoDestination(kusto, table, systemClock));
    if (!mqtt) continue;
    trial.at(['forward', index, 'mqtt', 'topic'], () => checkTopic(mqtt.topic));
    trial.at(['forward', index, 'mqtt'], () => checkBroker(mqtt, { directory: files.directory }));
  }
  warnOfSplitState(trial);
};

function checkTable({ database, project }: Trial, name: string): void {
  if (database.views.has(name)) throw invalid(`'${name}' is a view, whose rows change. Forward its source table.`);
  const table = database.table(name);
  if (name === DEAD_LETTERS) throw invalid(`${DEAD_LETTERS} takes the rows that a forward gives up, and stays here.`);
  if (!database.keepsRows(table)) throw invalid(keepsNoRows(table));
  if (project.config.references?.some((reference) => reference.table === name))
    throw invalid(`'${name}' is reference data, whose rows are replaced. Load it on the far side too.`);
}

export async function startForwarding(
  engine: Engine,
  project: Project,
  network: Pick<Network, 'publish'>,
): Promise<Service<Project>> {
  let running: Forwarder[] = [];

  const replaceWith = async (configs: readonly ForwardConfig[]): Promise<void> => {
    const isWanted = ({ config }: Forwarder): boolean => configs.some((other) => isDeepStrictEqual(config, other));
    await Promise.all(running.filter((forwarder) => !isWanted(forwarder)).map((forwarder) => forwarder.close()));
    const kept = running.filter(isWanted);
    running = cursorsOf(engine)
      .arrange(configs)
      .map(
        (cursor, index) =>
          kept.find((forwarder) => forwarder.cursor === cursor) ??
          new Forwarder(engine, configs[index], cursor, destinationOf(configs[index], engine.clock, network)),
      );
  };

  await replaceWith(project.config.forward ?? []);
  return {
    reconfigure: ({ config }) => replaceWith(config.forward ?? []),
    async close() {
      await Promise.all(running.splice(0).map((forwarder) => forwarder.close()));
    },
  };
}

function destinationOf(config: ForwardConfig, clock: Clock, network: Pick<Network, 'publish'>): Destination {
  const { table, kusto, mqtt } = config;
  if (kusto) return kustoDestination(kusto, table, clock);
  if (mqtt) return mqttDestination(mqtt, network);
  throw new Error('The schema lets no forward through without a destination.');
}
