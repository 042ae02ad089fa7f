// The requests that Edgehouse makes of Kafka. Their versions lie where Kafka 1.0, Kafka 4 and Event Hubs overlap, and
// predate the protocol's tagged fields. A later version is listed only where it brings something.
import { array, bytes, fixed, int8, int16, int32, int64, since, string, struct, type Type } from './wire.js';

export interface Api<Request, Answer> {
  readonly name: string;
  readonly key: number;
  /** Those that we speak, best first. */
  readonly versions: readonly number[];
  readonly request: Type<Request>;
  readonly answer: Type<Answer>;
}

function api<Request, Answer>(definition: Api<Request, Answer>): Api<Request, Answer> {
  return definition;
}

function byTopic<Partition>(partition: Type<Partition>) {
  return array(struct({ topic: string, partitions: array(partition) }));
}

const nullString = fixed(int16, -1);
const notAReplica = fixed(int32, -1);
const readCommitted = fixed(int8, 1);
const throttle = fixed(int32, 0);
const member = { group: string, generation: int32, memberId: string };
const onlyError = struct({ throttle, error: int16 });

export const requestHeader = struct({ key: int16, version: int16, id: int32, clientId: string });

export const apiVersions = api({
  name: 'ApiVersions',
  key: 18,
  versions: [0],
  request: struct({}),
  answer: struct({ error: int16, apis: array(struct({ key: int16, oldest: int16, newest: int16 })) }),
});

export const saslHandshake = api({
  name: 'SaslHandshake',
  key: 17,
  versions: [1],
  request: struct({ mechanism: string }),
  answer: struct({ error: int16, mechanisms: array(string) }),
});

export const saslAuthenticate = api({
  name: 'SaslAuthenticate',
  key: 36,
  versions: [0],
  request: struct({ token: bytes }),
  answer: struct({ error: int16, message: string, token: bytes }),
});

/** Version 4 can keep a misspelt topic from being created. */
export const metadata = api({
  name: 'Metadata',
  key: 3,
  versions: [4, 2],
  request: struct({ topics: array(string), mayCreate: since(4, int8) }),
  answer: struct({
    throttle: since(3, throttle),
    brokers: array(struct({ id: int32, host: string, port: int32, rack: string })),
    clusterId: string,
    controller: int32,
    topics: array(
      struct({
        error: int16,
        topic: string,
        isInternal: int8,
        partitions: array(
          struct({ error: int16, partition: int32, leader: int32, replicas: array(int32), inSync: array(int32) }),
        ),
      }),
    ),
  }),
});

export const produce = api({
  name: 'Produce',
  key: 0,
  versions: [3],
  request: struct({
    transaction: nullString,
    allReplicasAcknowledge: fixed(int16, -1),
    timeoutMilliseconds: int32,
    topics: byTopic(struct({ partition: int32, records: bytes })),
  }),
  answer: struct({
    topics: byTopic(struct({ partition: int32, error: int16, offset: int64, appendTime: int64 })),
    throttle,
  }),
});

/** Brokers hand out ZSTD only from version 10. */
export const fetch = api({
  name: 'Fetch',
  key: 1,
  versions: [10, 4],
  request: struct({
    notAReplica,
    waitMilliseconds: int32,
    minBytes: fixed(int32, 1),
    maxBytes: int32,
    readCommitted,
    session: since(7, fixed(int32, 0)),
    sessionEpoch: since(7, fixed(int32, -1)),
    topics: byTopic(
      struct({
        partition: int32,
        leaderEpoch: since(9, fixed(int32, -1)),
        offset: int64,
        logStart: since(5, fixed(int64, -1n)),
        maxBytes: int32,
      }),
    ),
    forgottenTopics: since(7, fixed(int32, 0)),
  }),
  answer: struct({
    throttle,
    error: since(7, int16, 0),
    session: since(7, int32),
    topics: byTopic(
      struct({
        partition: int32,
        error: int16,
        highWatermark: int64,
        lastStable: int64,
        logStart: since(5, int64),
        aborted: array(struct({ producer: int64, firstOffset: int64 })),
        records: bytes,
      }),
    ),
  }),
});

export const listOffsets = api({
  name: 'ListOffsets',
  key: 2,
  versions: [2],
  request: struct({ notAReplica, readCommitted, topics: byTopic(struct({ partition: int32, time: int64 })) }),
  answer: struct({ throttle, topics: byTopic(struct({ partition: int32, error: int16, time: int64, offset: int64 })) }),
});

export const findCoordinator = api({
  name: 'FindCoordinator',
  key: 10,
  versions: [1],
  request: struct({ group: string, isOfGroup: fixed(int8, 0) }),
  answer: struct({ throttle, error: int16, message: string, id: int32, host: string, port: int32 }),
});

export const joinGroup = api({
  name: 'JoinGroup',
  key: 11,
  versions: [2],
  request: struct({
    group: string,
    sessionMilliseconds: int32,
    rebalanceMilliseconds: int32,
    memberId: string,
    protocolType: fixed(string, 'consumer'),
    assignors: array(struct({ name: string, subscription: bytes })),
  }),
  answer: struct({
    throttle,
    error: int16,
    generation: int32,
    assignor: string,
    leader: string,
    memberId: string,
    members: array(struct({ memberId: string, subscription: bytes })),
  }),
});

export const syncGroup = api({
  name: 'SyncGroup',
  key: 14,
  versions: [1],
  request: struct({ ...member, assignments: array(struct({ memberId: string, assignment: bytes })) }),
  answer: struct({ throttle, error: int16, assignment: bytes }),
});

export const heartbeat = api({ name: 'Heartbeat', key: 12, versions: [1], request: struct(member), answer: onlyError });

export const leaveGroup = api({
  name: 'LeaveGroup',
  key: 13,
  versions: [1],
  request: struct({ group: string, memberId: string }),
  answer: onlyError,
});

export const offsetCommit = api({
  name: 'OffsetCommit',
  key: 8,
  versions: [2],
  request: struct({
    ...member,
    retention: fixed(int64, -1n),
    topics: byTopic(struct({ partition: int32, offset: int64, note: fixed(string, '') })),
  }),
  answer: struct({ topics: byTopic(struct({ partition: int32, error: int16 })) }),
});

export const offsetFetch = api({
  name: 'OffsetFetch',
  key: 9,
  versions: [1],
  request: struct({ group: string, topics: byTopic(int32) }),
  answer: struct({ topics: byTopic(struct({ partition: int32, offset: int64, note: string, error: int16 })) }),
});

/** What the members of a group tell one another. Later versions only add fields at the end. */
export const subscription = struct({ version: fixed(int16, 0), topics: array(string), userData: fixed(int32, 0) });
export const assignment = struct({ version: fixed(int16, 0), topics: byTopic(int32), userData: fixed(int32, 0) });
