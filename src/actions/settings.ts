import * as z from 'zod';
import { durationSchema } from '../rules/duration.js';
import { brokerKeys } from '../settings/listen.js';

const text = z.string().trim().min(1);
const oneOrMore = z.union([text, z.array(text).min(1)]);
const token = text.regex(/^[!-~]*$/, 'A token has no space, line break or letter outside ASCII.');

const timeout = durationSchema.optional().describe('How long one attempt may take.');
const rateLimit = z
  .union([z.strictObject({ count: z.int().min(1), per: durationSchema }), z.literal(false)])
  .optional()
  .describe('What exceeds it is folded into a digest. false sends every alert on its own.');
const parameters = z
  .record(z.string(), z.union([z.string(), z.number(), z.boolean()]))
  .optional()
  .describe('Texts are templates.');

export const entraSchema = z.strictObject({
  tenantId: text,
  clientId: text,
  clientSecret: text,
  authority: text.optional().describe('The default is https://login.microsoftonline.com.'),
  scope: text.optional().describe("The default is the service's own, in the public cloud."),
});

export type EntraConfig = z.infer<typeof entraSchema>;

const refreshTokenSchema = z.strictObject({ tokenUrl: text, clientId: text, clientSecret: text, refreshToken: text });

const flow = z.strictObject({ url: text.describe("The trigger's URL, which is a secret."), timeout });
const chat = z.strictObject({ url: text.describe("The webhook's URL, which is a secret."), rateLimit, timeout });

const kinds = z.strictObject({
  webhook: z.strictObject({
    url: text.describe('The path and the query may hold {Column}.'),
    secret: oneOrMore.optional().describe('whsec_ and a base64 key, to sign as in Standard Webhooks.'),
    headers: z.record(z.string(), z.string()).optional(),
    timeout,
  }),
  mqtt: z.strictObject({
    topic: text.describe('A template.'),
    qos: z.literal([0, 1, 2]).optional().describe('The default is 1.'),
    retain: z.boolean().optional(),
    ...brokerKeys,
    timeout,
  }),
  email: z.strictObject({
    host: text,
    port: z.coerce.number().int().min(1).max(65_535).optional().describe('The default is 587, or 465 with tls.'),
    security: z.enum(['starttls', 'tls', 'none']).optional().describe('The default is starttls, or tls on port 465.'),
    ca: text.optional().describe("A PEM file of the authorities that may sign the server's certificate."),
    username: text.optional(),
    password: z.string().min(1).optional(),
    entra: entraSchema.optional().describe('OAuth for Exchange Online.'),
    oauth: refreshTokenSchema.optional().describe('OAuth by a refresh token, as for Gmail.'),
    from: text,
    to: oneOrMore,
    cc: oneOrMore.optional(),
    rateLimit,
    timeout,
  }),
  teams: chat,
  slack: chat,
  powerAutomate: flow,
  logicApp: flow,
  databricks: z.strictObject({
    url: text.describe("The workspace's URL."),
    jobId: z.union([z.int().min(1), z.string().regex(/^[1-9]\d*$/, 'A job id is a whole number.')]),
    token: token.optional(),
    entra: entraSchema.optional(),
    parameters,
    timeout,
  }),
  dataFactory: z.strictObject({
    subscriptionId: text,
    resourceGroup: text,
    factory: text,
    pipeline: text,
    endpoint: text.optional().describe('The default is https://management.azure.com.'),
    entra: entraSchema,
    parameters,
    timeout,
  }),
  fabricFunction: z.strictObject({
    url: text.describe("The function's public URL."),
    entra: entraSchema,
    parameters,
    timeout,
  }),
});

/** The settings of each kind of action. */
export type ActionSettings = z.infer<typeof kinds>;

export type ActionKind = keyof ActionSettings;

const actionSchema = kinds.partial().refine((action) => Object.keys(action).length === 1, {
  error: `An action has exactly one of: ${Object.keys(kinds.shape).join(', ')}.`,
  when: ({ issues }) => issues.length === 0,
});

export type ActionConfig = z.infer<typeof actionSchema>;

export const actionsSchema = z
  .record(z.string(), actionSchema)
  .describe('Where alerts go, by the names that rules use.');
