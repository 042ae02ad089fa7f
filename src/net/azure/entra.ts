import * as z from 'zod';
import type { Clock } from '../../core/clock.js';
import { text } from '../../settings/text.js';
import { privateUrl, urlUnder } from '../http/client.js';
import { TokenSource } from '../http/oauth.js';

export const entraSchema = z.strictObject({
  tenantId: text,
  clientId: text,
  clientSecret: text,
  authority: text.optional().describe('The default is https://login.microsoftonline.com.'),
  scope: text.optional().describe("The default is the service's own, in the public cloud."),
});

const PUBLIC_AUTHORITY = 'https://login.microsoftonline.com';

/** Tokens of an Entra application for a resource, such as https://management.azure.com, by client credentials. */
export function entraTokens(config: z.infer<typeof entraSchema>, resource: string, clock: Clock): TokenSource {
  const { authority = PUBLIC_AUTHORITY, tenantId, clientId, clientSecret, scope = `${resource}/.default` } = config;
  const url = urlUnder(privateUrl(authority, 'authority'), tenantId, 'oauth2', 'v2.0', 'token');
  const grant = { grant_type: 'client_credentials', client_id: clientId, client_secret: clientSecret, scope };
  return new TokenSource(url, grant, clock);
}
