import { createHash, createHmac, pbkdf2, randomUUID } from 'node:crypto';
import { promisify } from 'node:util';
import type { Sasl } from './settings.js';

/** Kafka allows 4,096 to 16,384. Fewer would make the password cheap to guess, and far more would hold a thread. */
const ITERATIONS = { fewest: 4096, most: 100_000 };

/** Sends one step of the exchange, and gives the broker's answer. */
type Exchange = (token: string) => Promise<string>;

/** PLAIN is RFC 4616, and SCRAM is RFC 5802. */
export async function signIn({ mechanism = 'PLAIN', username, password }: Sasl, exchange: Exchange): Promise<void> {
  if (mechanism === 'PLAIN') return void (await exchange(`\0${username}\0${password}`));
  const hash = mechanism === 'SCRAM-SHA-256' ? 'sha256' : 'sha512';
  const hmac = (key: Buffer, message: string): Buffer => createHmac(hash, key).update(message).digest();
  const ownNonce = randomUUID();
  const greeting = `n=${username.replaceAll('=', '=3D').replaceAll(',', '=2C')},r=${ownNonce}`;
  const challenge = await exchange(`n,,${greeting}`);
  const [, nonce = '', salt, count] = /^r=([^,]+),s=([^,]+),i=(\d+)/.exec(challenge) ?? [];
  const iterations = Number(count);
  if (!nonce.startsWith(ownNonce) || iterations < ITERATIONS.fewest || iterations > ITERATIONS.most)
    throw new Error('its SCRAM challenge is not valid');
  const keyBytes = createHash(hash).digest().length;
  const salted = await promisify(pbkdf2)(password, Buffer.from(salt, 'base64'), iterations, keyBytes, hash);
  const clientKey = hmac(salted, 'Client Key');
  const reply = `c=biws,r=${nonce}`;
  const transcript = [greeting, challenge, reply].join(',');
  const signature = hmac(createHash(hash).update(clientKey).digest(), transcript);
  const proof = Buffer.from(clientKey.map((byte, index) => byte ^ signature[index]));
  const [verdict] = (await exchange(`${reply},p=${proof.toString('base64')}`)).split(',');
  if (verdict !== `v=${hmac(hmac(salted, 'Server Key'), transcript).toString('base64')}`)
    throw new Error('it could not prove that it knows the password');
}
