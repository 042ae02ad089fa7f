/** An address, and how many of its leading bits count. */
export interface Network {
  readonly address: bigint;
  readonly prefix: number;
}

export interface AddressFamily {
  readonly bits: number;
  /** Reads `address` or `address/prefix`. */
  parse(text: string): Network | null;
  format(address: bigint): string;
}

const IPV4_NETWORK = /^(\d{1,3})\.(\d{1,3})\.(\d{1,3})\.(\d{1,3})(?:\/(\d{1,2}))?$/;
const IPV6_NETWORK = /^([\da-f:.]{2,45})(?:\/(\d{1,3}))?$/i;
const IPV4_MAPPED = 0xffffn << 32n;

/** Kusto reads `010` as ten. URLs and ipaddr.js read it as octal, and Node's `isIPv4` refuses it. */
export const IPV4: AddressFamily = {
  bits: 32,
  parse(text) {
    const match = IPV4_NETWORK.exec(text.trim());
    if (!match) return null;
    const octets = match.slice(1, 5).map(Number);
    const prefix = Number(match[5] ?? 32);
    if (prefix > 32 || octets.some((octet) => octet > 255)) return null;
    return { address: BigInt(octets.reduce((sum, octet) => sum * 256 + octet)), prefix };
  },
  format: (address) => [24n, 16n, 8n, 0n].map((shift) => (address >> shift) & 255n).join('.'),
};

/** The URL standard checks an address, and writes it as groups with at most one `::`. */
function ipv6Of(written: string): bigint | null {
  const groups = URL.parse(`http://[${written}]`)?.hostname.slice(1, -1);
  if (groups === undefined) return null;
  const [head, tail = ''] = groups
    .split('::')
    .map((half) => half.replace(/([^:]+):?/g, (_, group: string) => group.padStart(4, '0')));
  return BigInt(`0x${head.padEnd(32 - tail.length, '0')}${tail}`);
}

/** With dotted digits at the end rewritten as two groups. */
function withoutDots(written: string): string {
  const start = written.lastIndexOf(':') + 1;
  const digits = IPV4.parse(written.slice(start))?.address.toString(16).padStart(8, '0');
  return digits ? `${written.slice(0, start)}${digits.slice(0, 4)}:${digits.slice(4)}` : written;
}

/** It reads IPv4 too. After dotted digits, a prefix of up to 32 counts from the start of those digits. */
export function parseIpv6Network(text: string): Network | null {
  const ipv4 = IPV4.parse(text);
  if (ipv4) return { address: IPV4_MAPPED | ipv4.address, prefix: 96 + ipv4.prefix };
  const [, written = '', suffix = '128'] = IPV6_NETWORK.exec(text.trim()) ?? [];
  const address = ipv6Of(withoutDots(written));
  const prefix = Number(suffix);
  if (address === null || prefix > 128) return null;
  return { address, prefix: written.includes('.') && prefix <= 32 ? 96 + prefix : prefix };
}

export const IPV6: AddressFamily = {
  bits: 128,
  // Kusto finds ::10.0.0.1 equal to 10.0.0.1, though parse_ipv6 tells them apart.
  parse: (text) => parseIpv6Network(text.replace(/^::(?=\d+\.)/, '')),
  format: (address) =>
    address
      .toString(16)
      .padStart(32, '0')
      .replace(/.{4}(?!$)/g, '$&:'),
};

/** The network under the shorter of two prefixes, with the other bits cleared. Null if the prefix is out of range. */
export function masked({ bits }: AddressFamily, network: Network | null, mostBits = bits): Network | null {
  if (!network || mostBits < 0 || mostBits > bits) return null;
  const prefix = Math.min(network.prefix, mostBits);
  const cleared = BigInt(bits - prefix);
  return { address: (network.address >> cleared) << cleared, prefix };
}

export function isWithin({ bits }: AddressFamily, network: Network, range: Network): boolean {
  return network.prefix >= range.prefix && (network.address ^ range.address) >> BigInt(bits - range.prefix) === 0n;
}

/** Compares the bits that count in both addresses. */
export function compareAddresses(family: AddressFamily, left: string, right: string, mostBits?: number): bigint | null {
  const first = masked(family, family.parse(left), mostBits);
  const second = first && masked(family, family.parse(right), first.prefix);
  if (!first || !second) return null;
  const difference = (first.address - second.address) >> BigInt(family.bits - second.prefix);
  return BigInt(Math.sign(Number(difference)));
}
