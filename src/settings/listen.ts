import * as z from 'zod';
import { TICKS_PER_SECOND } from '../core/types.js';
import { durationSchema, ticksOf } from '../rules/duration.js';

export const roles = ['ingest', 'read', 'admin'] as const;

export type Role = (typeof roles)[number];

const SHORTEST_TOKEN = 16;

/** In a token's filters, it stands for the id of the client. */
export const CLIENT_ID = '{clientId}';

const filtersSchema = z.array(z.string().min(1)).optional();

const tokenSchema = z.strictObject({
  name: z.string().min(1).describe('Stands for the token in logs.'),
  token: z
    .string()
    .min(SHORTEST_TOKEN, `A token needs at least ${SHORTEST_TOKEN} characters. Make one with: openssl rand -hex 24`)
    .regex(/^[!-~]*$/, 'A token holds only ASCII letters, digits and punctuation, with no space or line break.'),
  role: z.union([z.enum(roles), z.array(z.enum(roles)).min(1)]).describe('One role or several. admin has them all.'),
  publish: filtersSchema.describe(`Topic filters: the only places where it may publish. They can hold ${CLIENT_ID}.`),
  subscribe: filtersSchema.describe(`Topic filters: all that it may subscribe to. They can hold ${CLIENT_ID}.`),
  tables: z.array(z.string().min(1)).optional().describe('The only tables and views that its roles apply to.'),
});

export type TokenConfig = z.infer<typeof tokenSchema>;

const tlsSchema = z.strictObject({
  cert: z.string().min(1),
  key: z.string().min(1),
  clients: z
    .strictObject({
      ca: z.string().min(1).describe("A PEM file of the authorities that may sign a client's certificate."),
      listeners: z
        .array(z.enum(['http', 'mqtt']))
        .min(1)
        .optional()
        .describe('The default is both.'),
      matchClientId: z.boolean().optional().describe("An MQTT client's id must be its certificate's common name."),
    })
    .optional()
    .describe('With it, a client must show a certificate, besides any token.'),
});

const keepaliveSchema = durationSchema.refine(
  (text) => ticksOf(text) >= TICKS_PER_SECOND && ticksOf(text) <= 65_535n * TICKS_PER_SECOND,
  { error: 'A keepalive is from 1s to 65535s.', when: ({ issues }) => issues.length === 0 },
);

/** The keys of edgehouse.yaml that say who may connect, and where. */
export const networkKeys = {
  listen: z
    .strictObject({
      http: z.string().optional().describe('HOST:PORT. The default is 127.0.0.1:8080.'),
      mqtt: z
        .union([z.string(), z.literal(false)])
        .optional()
        .describe('HOST:PORT, or false for no broker. The default is 127.0.0.1:1883.'),
      tls: tlsSchema.optional().describe('PEM files. With them, every listener speaks only TLS.'),
      origins: z.array(z.string()).optional().describe('Other sites whose pages may call this server.'),
    })
    .optional(),
  broker: z
    .strictObject({
      sessionExpiry: durationSchema
        .optional()
        .describe('The longest that a session outlasts its connection. The default is 30d.'),
      maxKeepalive: keepaliveSchema
        .optional()
        .describe('MQTT 5 clients that would ping less often are told to use this.'),
    })
    .optional()
    .describe('The embedded broker.'),
  tokens: z.array(tokenSchema).optional().describe('With any token here, every client needs one.'),
};

export type NetworkConfig = z.infer<z.ZodObject<typeof networkKeys>>;

/** How to reach an outside MQTT broker. Sources and actions share these keys. */
export const brokerKeys = {
  url: z
    .string()
    .optional()
    .describe('mqtt://HOST:PORT, mqtts://, or ws:// or wss:// with a path. The default is the embedded broker.'),
  version: z.literal(['3.1.1', 5]).optional().describe('The version of MQTT. The default is 3.1.1.'),
  clientId: z.string().min(1).optional().describe('The default is made once, and kept with the data.'),
  username: z.string().optional(),
  password: z.string().optional(),
  ca: z.string().min(1).optional().describe("A PEM file of the authorities that may sign the broker's certificate."),
  cert: z.string().min(1).optional().describe('A PEM file of the client certificate.'),
  key: z.string().min(1).optional().describe("A PEM file of the client certificate's key."),
  keepalive: z.int().min(1).max(65_535).optional().describe('Seconds between pings. The default is 30.'),
};

export type BrokerConfig = z.infer<z.ZodObject<typeof brokerKeys>>;
