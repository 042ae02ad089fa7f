// net has a folder for each outside protocol. Each holds its connectors, and what they share: a client, a wire format.
// This file lists them all. To add one, write its record and give it a line here.
import { fileOrigin } from '../references/file-origin.js';
import { logicApp, powerAutomate } from './azure/flows.js';
import { databricks, dataFactory, fabricFunction } from './azure/jobs.js';
import { slack, teams } from './chat/actions.js';
import { email } from './email/action.js';
import { urlOrigin } from './http/origin.js';
import { httpSource } from './http/source.js';
import { webhook } from './http/webhook.js';
import { kafkaSource } from './kafka/source.js';
import { kafkaTarget } from './kafka/target.js';
import { kustoTarget } from './kusto/target.js';
import { mqttAction } from './mqtt/action.js';
import { mqttSource } from './mqtt/source.js';
import { mqttTarget } from './mqtt/target.js';
import { postgresOrigin } from './postgres/origin.js';

/** By role, and then by the key that chooses each in edgehouse.yaml. */
export const connectors = {
  sources: {
    mqtt: mqttSource,
    http: httpSource,
    kafka: kafkaSource,
  },
  targets: {
    kusto: kustoTarget,
    mqtt: mqttTarget,
    kafka: kafkaTarget,
  },
  origins: {
    file: fileOrigin,
    url: urlOrigin,
    postgres: postgresOrigin,
  },
  actions: {
    webhook,
    mqtt: mqttAction,
    email,
    teams,
    slack,
    powerAutomate,
    logicApp,
    databricks,
    dataFactory,
    fabricFunction,
  },
};
