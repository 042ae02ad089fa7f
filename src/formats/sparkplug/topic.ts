import { invalid } from '../../core/errors.js';
import { BirthKey } from './births.js';
import { Label } from './definitions.js';

const TOPIC = /^((?:[^/]*\/)*?spBv1\.0\/([^/]+))\/([ND](?:BIRTH|DEATH|DATA|CMD))\/([^/]+)(?:\/([^/]+))?$/;
/** Before version 3.0, it had no namespace. */
const STATE_TOPIC = /^(?:(?:[^/]*\/)*?spBv1\.0\/)?STATE\/[^/]+$/;

export const TOPIC_FIELDS = ['Group', 'Node', 'Device', 'Message'];

export interface Topic {
  readonly kind: 'BIRTH' | 'DEATH' | 'DATA' | 'CMD';
  readonly isOfDevice: boolean;
  /** For each of `TOPIC_FIELDS`. */
  readonly labels: readonly Label[];
  /** Of the node, for a message. */
  readonly title: string;
  /** Where the node takes commands. It also tells the node from every other. */
  readonly nodeKey: BirthKey;
  /** That of the device, or else of the node. */
  readonly key: BirthKey;
}

/** Gives nothing for a host's STATE. A bridge may have put levels before the namespace. */
export function parseTopic(topic: string): Topic | undefined {
  const [, root, group, message, node, device = ''] = TOPIC.exec(topic) ?? [];
  if (!root && STATE_TOPIC.test(topic)) return undefined;
  if (!root || message.startsWith('D') !== (device !== ''))
    throw invalid(
      "The topic is not one of Sparkplug B's, such as spBv1.0/GROUP/NDATA/NODE or spBv1.0/GROUP/DDATA/NODE/DEVICE.",
    );
  const nodeKey = new BirthKey(`${root}/NCMD/${node}`);
  return {
    kind: message.slice(1) as Topic['kind'],
    isOfDevice: device !== '',
    labels: [group, node, device, message].map((text) => new Label(text)),
    title: `The Sparkplug node ${group}/${node}`,
    nodeKey,
    key: device === '' ? nodeKey : new BirthKey(`${nodeKey.text}/${device}`),
  };
}
