import * as z from 'zod';
import { type ActionConnector, type Notification, timeoutKey } from '../../actions/action.js';
import { alertJson } from '../../rules/alert.js';
import { text } from '../../settings/text.js';
import { type HttpRequest, privateUrl } from '../http/client.js';
import { httpSender } from '../http/sender.js';
import { entraSchema, entraTokens } from './entra.js';

const flowSchema = z.strictObject({
  url: text.describe("The trigger's URL, which is a secret."),
  entra: entraSchema.optional().describe('For a trigger that not just anyone may call.'),
  timeout: timeoutKey,
});

/** A flow with an HTTP trigger. `audience` is what its tokens must be for, to the last slash. */
function flow(audience: string): ActionConnector<z.infer<typeof flowSchema>> {
  return {
    settings: flowSchema,
    // A flow with a Response step answers within 120 seconds.
    timeout: '130s',
    create(settings, { clock }) {
      const url = privateUrl(settings.url);
      const request = ({ id, alerts: [alert] }: Notification): HttpRequest => ({
        url,
        headers: { 'webhook-id': id },
        body: alertJson(alert),
      });
      const tokens = settings.entra && entraTokens(settings.entra, audience, clock);
      return { send: httpSender({ request, tokens }, clock) };
    },
  };
}

export const powerAutomate = flow('https://service.flow.microsoft.com/');

export const logicApp = flow('https://management.azure.com');
