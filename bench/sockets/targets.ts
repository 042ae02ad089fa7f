import { bikeProject, OUTCOME_QUERY, type ProjectOptions } from '../workloads/bike-project.js';
import type { Outcome } from '../workloads/bikes.js';
import { Program } from './program.js';
import { type LaunchOptions, Server } from './server.js';

/** A program that takes the bikes' events from a broker. */
export interface Target {
  readonly program: Program;
  readonly brokerUrl: string;
  /** Whether its alerts are heard on its standard output, in place of the broker. */
  readonly printsAlerts?: boolean;
  readonly isNested?: boolean;
  /** A bare broker has none. It is sent the events that would raise an alert on the alerts' topic, and echoes them. */
  outcome?(): Promise<Outcome>;
}

export async function edgehouse(
  options: ProjectOptions = {},
  launch?: LaunchOptions,
): Promise<Target & { server: Server }> {
  const server = await Server.start(bikeProject(options), launch);
  const { program, mqttUrl } = server;
  return {
    server,
    program,
    printsAlerts: !options.publishesAlerts,
    isNested: options.isNested,
    brokerUrl: options.url ?? mqttUrl,
    outcome: () => server.firstRow(OUTCOME_QUERY),
  };
}

export async function idleBroker(): Promise<Target> {
  const program = new Program(['--import', 'tsx', 'bench/peers/idle-broker.ts']);
  const [, brokerUrl] = await program.logged(/ready on (\S+)\n/);
  return { program, brokerUrl };
}
