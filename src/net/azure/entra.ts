import type { EntraConfig } from '../../actions/settings.js';
import type { Clock } from '../../core/clock.js';
import { privateUrl, urlUnder } from '../http/client.js';
import { TokenSource } from '../http/oauth.js';

const PUBLIC_AUTHORITY = 'https://login.microsoftonline.com';

/** Tokens of an Entra application for a resource, such as https://management.azure.com, by client credentials. */
export function entraTokens(config: EntraConfig, resource: string, clock: Clock): TokenSource {
  const { authority = PUBLIC_AUTHORITY, tenantId, clientId, clientSecret, scope = `${resource}/.default` } = config;
  const url = urlUnder(privateUrl(authority, 'authority'), tenantId, 'oauth2', 'v2.0', 'token');
  const grant = { grant_type: 'client_credentials', client_id: clientId, client_secret: clientSecret, scope };
  return new TokenSource(url, grant, clock);
}
