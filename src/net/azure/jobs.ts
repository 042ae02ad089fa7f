import * as z from 'zod';
import { defineAction, type Notification, type Sender, timeoutKey } from '../../actions/action.js';
import { fill, fillValue } from '../../actions/templates.js';
import { giveUp } from '../../connector/retry.js';
import { invalid } from '../../core/errors.js';
import type { Alert } from '../../rules/alert.js';
import { text } from '../../settings/text.js';
import { toJsonText } from '../../values/json.js';
import { fromNative } from '../../values/native.js';
import type { Bag, Dynamic } from '../../values/value.js';
import { type HttpReply, type HttpRequest, privateUrl, replyMembers, urlUnder } from '../http/client.js';
import { httpSender } from '../http/sender.js';
import { entraSchema, entraTokens } from './entra.js';

const parametersSchema = z.record(z.string(), z.union([z.string(), z.number(), z.boolean()]));

type JobParameters = z.infer<typeof parametersSchema>;

const jobKeys = { parameters: parametersSchema.optional().describe('Texts are templates.'), timeout: timeoutKey };

/** The application id of Azure Databricks, which is the same in every tenant. */
const DATABRICKS_RESOURCE = '2ff814a6-3304-4ab8-85cb-cd0e6f879c1d';
const FABRIC_RESOURCE = 'https://analysis.windows.net/powerbi/api';
const REQUEST_TIMEOUT = 408;
const PUBLIC_MANAGEMENT = 'https://management.azure.com';

export const databricks = defineAction({
  settings: z.strictObject({
    url: text.describe("The workspace's URL."),
    jobId: z.union([z.int().min(1), z.string().regex(/^[1-9]\d*$/, 'A job id is a whole number.')]),
    token: text.regex(/^[!-~]*$/, 'A token has no space, line break or letter outside ASCII.').optional(),
    entra: entraSchema.optional(),
    ...jobKeys,
  }),
  timeout: '30s',
  create({ url: workspace, jobId, token, entra, parameters = {} }, { clock }) {
    if ((token === undefined) === (entra === undefined)) throw invalid("Give either 'token' or 'entra'.");
    const url = new URL('/api/2.2/jobs/run-now', privateUrl(workspace));
    const headers = token === undefined ? undefined : { authorization: `Bearer ${token}` };
    const request = ({ id, alerts: [alert] }: Notification): HttpRequest => {
      const texts = Object.entries(parameters).map(([name, value]) => [name, fill(String(value), alert)] as const);
      const body = new Map<string, Dynamic>([
        ['job_id', BigInt(jobId)],
        ['idempotency_token', id],
      ]);
      if (texts.length > 0) body.set('job_parameters', new Map(texts));
      return { url, headers, body: toJsonText(body) };
    };
    const tokens = entra && entraTokens(entra, DATABRICKS_RESOURCE, clock);
    return { send: httpSender({ request, tokens }, clock), templates: templatesOf(parameters) };
  },
});

export const dataFactory = defineAction({
  settings: z.strictObject({
    subscriptionId: text,
    resourceGroup: text,
    factory: text,
    pipeline: text,
    endpoint: text.optional().describe('The default is https://management.azure.com.'),
    entra: entraSchema,
    ...jobKeys,
  }),
  timeout: '30s',
  create({ endpoint = PUBLIC_MANAGEMENT, entra, parameters = {}, ...names }, { clock }) {
    const management = privateUrl(endpoint, 'endpoint');
    const group = ['subscriptions', names.subscriptionId, 'resourceGroups', names.resourceGroup];
    const factory = ['providers', 'Microsoft.DataFactory', 'factories', names.factory];
    const url = urlUnder(management, ...group, ...factory, 'pipelines', names.pipeline, 'createRun');
    url.search = 'api-version=2018-06-01';
    const tokens = entraTokens(entra, management.origin, clock);
    const send = httpSender({ request: parameterRequest(url, parameters), tokens }, clock);
    return { send, templates: templatesOf(parameters) };
  },
});

export const fabricFunction = defineAction({
  settings: z.strictObject({ url: text.describe("The function's public URL."), entra: entraSchema, ...jobKeys }),
  // A function may run for 240 seconds.
  timeout: '250s',
  create({ url, entra, parameters = {} }, { clock }) {
    const request = parameterRequest(privateUrl(url), parameters);
    const tokens = entraTokens(entra, FABRIC_RESOURCE, clock);
    const send = httpSender({ request, tokens, checkReply: checkInvocation }, clock);
    return { send, templates: templatesOf(parameters) };
  },
});

/** A function that ran out of time has run, with its effects, and would only do so again. */
function checkInvocation(reply: HttpReply): void {
  const status = replyMembers(reply).get('status');
  if (reply.status === REQUEST_TIMEOUT || status === 'Timeout') throw giveUp('The function ran out of time.');
  if (reply.status < 300 && (status === 'BadRequest' || status === 'Failed' || status === 'ResponseTooLarge'))
    throw giveUp(`The function ended with the status ${status}.`);
}

function parameterRequest(url: URL, parameters: JobParameters): (notification: Notification) => HttpRequest {
  return ({ alerts: [alert] }) => ({ url, body: toJsonText(typedValues(parameters, alert), -1) });
}

function typedValues(parameters: JobParameters, alert: Alert): Bag {
  const typed = (value: JobParameters[string]): Dynamic =>
    typeof value === 'string' ? fillValue(value, alert) : fromNative(value);
  return new Map(Object.entries(parameters).map(([name, value]) => [name, typed(value)]));
}

function templatesOf(parameters: JobParameters): Sender['templates'] {
  return Object.entries(parameters).map(([name, value]) => [['parameters', name], String(value)]);
}
