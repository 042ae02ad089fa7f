import type { Outbox } from '../../actions/outbox.js';
import type { Project } from '../../project/load.js';
import type { Engine } from '../../runtime/engine.js';
import type { Network } from '../server.js';

export interface ConsoleHost {
  readonly engine: Engine;
  readonly network: Network;
  readonly project: Project;
  readonly outbox: Outbox;
  tryReload(): Promise<unknown>;
}
