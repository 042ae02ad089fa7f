import { type DeliveryError, retryLater } from '../../connector/retry.js';

/** Under Kafka's own names, which users can look up. */
export enum Code {
  UNKNOWN_SERVER_ERROR = -1,
  NONE = 0,
  OFFSET_OUT_OF_RANGE = 1,
  CORRUPT_MESSAGE = 2,
  UNKNOWN_TOPIC_OR_PARTITION = 3,
  LEADER_NOT_AVAILABLE = 5,
  NOT_LEADER_OR_FOLLOWER = 6,
  REQUEST_TIMED_OUT = 7,
  MESSAGE_TOO_LARGE = 10,
  COORDINATOR_LOAD_IN_PROGRESS = 14,
  COORDINATOR_NOT_AVAILABLE = 15,
  NOT_COORDINATOR = 16,
  INVALID_TOPIC_EXCEPTION = 17,
  RECORD_LIST_TOO_LARGE = 18,
  NOT_ENOUGH_REPLICAS = 19,
  NOT_ENOUGH_REPLICAS_AFTER_APPEND = 20,
  ILLEGAL_GENERATION = 22,
  INCONSISTENT_GROUP_PROTOCOL = 23,
  INVALID_GROUP_ID = 24,
  UNKNOWN_MEMBER_ID = 25,
  INVALID_SESSION_TIMEOUT = 26,
  REBALANCE_IN_PROGRESS = 27,
  TOPIC_AUTHORIZATION_FAILED = 29,
  GROUP_AUTHORIZATION_FAILED = 30,
  CLUSTER_AUTHORIZATION_FAILED = 31,
  INVALID_TIMESTAMP = 32,
  UNSUPPORTED_SASL_MECHANISM = 33,
  ILLEGAL_SASL_STATE = 34,
  UNSUPPORTED_VERSION = 35,
  INVALID_REQUEST = 42,
  UNSUPPORTED_FOR_MESSAGE_FORMAT = 43,
  POLICY_VIOLATION = 44,
  KAFKA_STORAGE_ERROR = 56,
  SASL_AUTHENTICATION_FAILED = 58,
  UNSUPPORTED_COMPRESSION_TYPE = 76,
  GROUP_MAX_SIZE_REACHED = 81,
  INVALID_RECORD = 87,
}

/** `what` is a noun phrase: "the topic 'readings'". */
export function refusalText(what: string, code: number): string {
  return `Kafka answered ${Code[code] ?? `error ${code}`} for ${what}.`;
}

export function refusal(what: string, code: number): DeliveryError {
  return retryLater(refusalText(what, code));
}

export function expectNoError(what: string, { error }: { readonly error: number }): void {
  if (error !== Code.NONE) throw refusal(what, error);
}
