import { expect, test } from 'vitest';
import { checkActions } from '../../src/actions/service.js';
import { checkProject } from '../../src/project/check.js';
import { Engine } from '../../src/runtime/engine.js';
import { projectOf } from './support.js';

const url = 'https://example.com/hushhush';
const mail = { host: 'mail.example.com', from: 'a@example.com', to: 'b@example.com' };
const entra = { tenantId: 't', clientId: 'c', clientSecret: 'hushhush' };

async function check(action: object, rest?: object) {
  return checkProject(new Engine().start(), projectOf({ ops: action }, {}, rest), [checkActions]);
}

test.each([
  [{}, 'An action has exactly one of: webhook, mqtt'],
  [{ slack: { url }, teams: { url } }, 'An action has exactly one of'],
  [{ webhok: { url } }, "Did you mean 'webhook'?"],
  [{ webhook: { url, timeout: '30' } }, 'Write a duration with its unit'],
  [{ webhook: { url: 'example.com/hushhush' } }, "'url' must be a URL that starts with https://"],
  [{ webhook: { url: 'https://{Device}.example.com/hushhush' } }, 'only in the path or the query'],
  [
    { webhook: { url: `${url}/{Devise}` } },
    "For the rule 'too-hot': Unknown placeholder 'Devise'. Did you mean 'Device'?",
  ],
  [{ webhook: { url, secret: 'hushhush' } }, "'secret' must be whsec_"],
  [{ webhook: { url, headers: { Key: 'hush\r\nOther: 1' } } }, 'a character that HTTP does not allow'],
  [{ webhook: { url, headers: { 'Webhook-Id': '1' } } }, 'is set by Edgehouse'],
  [{ teams: { url: 'http://example.com/hushhush' } }, 'must start with https://'],
  [{ mqtt: { topic: 'alerts/#' } }, 'cannot be empty or hold +, #'],
  [{ mqtt: { topic: 'alerts/@Devise' } }, "Unknown placeholder 'Devise'"],
  [{ mqtt: { topic: 'alerts', url: 'http://a:hushhush@example.com' } }, "A broker's url must be mqtt://"],
  [{ email: { ...mail, to: '{Device}' } }, 'is not an e-mail address'],
  [{ email: { ...mail, password: 'hushhush' } }, "give 'username' and exactly one of"],
  [{ email: { ...mail, username: 'a', password: 'hushhush', security: 'none' } }, 'in the clear'],
  [{ email: { ...mail, ca: 'missing.pem' } }, 'The TLS files cannot be used'],
  [{ databricks: { url, jobId: 1 } }, "Give either 'token' or 'entra'."],
  [{ fabricFunction: { url, entra, parameters: { a: '{Nothing}' } } }, "Unknown placeholder 'Nothing'"],
  [
    { fabricFunction: { url, entra: { ...entra, authority: 'http://example.com' } } },
    "'authority' must start with https",
  ],
])('refuses %j', async (action, reason) => {
  const { message } = await check(action).catch((error) => error);
  expect(message).toContain(reason);
  expect(message).toMatch(/^edgehouse\.json:\d+:\d+: [^\n]*$/);
  expect(message).not.toContain('hush');
});

test('refuses the embedded broker when it is off', async () => {
  await expect(check({ mqtt: { topic: 'alerts' } }, { listen: { mqtt: false } })).rejects.toThrow(/broker is off/);
});

test('warns of a shared source, whose other instances could take the alerts back in', async () => {
  const url = 'mqtt://127.0.0.1:1';
  const sources = [{ name: 'all', table: 'Readings', mqtt: { url, topic: '$share/all/site/+/alerts' } }];
  expect(await check({ mqtt: { url, topic: 'site/{Device}/alerts' } }, { sources })).toHaveLength(1);
  expect(await check({ mqtt: { url, topic: 'alerts/{id}/{message}' } }, { sources })).toEqual([]);
});

test('warns of a broker that cannot be told of an expiry', async () => {
  const mqtt = { url: 'mqtt://127.0.0.1:1', topic: 'a', expiry: '1m' };
  expect(await check({ mqtt })).toEqual([expect.stringContaining('past its expiry')]);
  for (const more of [{ version: 5 }, { qos: 0 }, { url: undefined }])
    expect(await check({ mqtt: { ...mqtt, ...more } })).toEqual([]);
});

test.each([
  ['{"on": {Celsius}', 'not valid JSON'],
  ["{'name': '{Device}'}", 'not valid JSON'],
  ['{"name": "\\{Device}"}', 'not valid JSON'],
  ['{"cold": -{Celsius}}', 'not valid JSON'],
  ['{"name": "{Devise}"}', "Did you mean 'Device'?"],
  [{ Device: null }, 'Put "{Device}" in quotes'],
])('refuses the payload %j', async (payload, reason) => {
  await expect(check({ mqtt: { topic: 'a', payload } })).rejects.toThrow(reason);
  await expect(check({ webhook: { url: 'http://127.0.0.1:1', resolvedBody: payload } })).rejects.toThrow(reason);
});
