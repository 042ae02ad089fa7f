import { pipeline } from 'node:stream/promises';
import type { Engine } from '../../runtime/engine.js';
import { BACKUP_PATH, BACKUP_TYPE } from '../../storage/backup.js';
import { HttpError } from '../http/errors.js';
import type { Route } from '../http/router.js';

/** The receiver syncs each file before it reads on, which can be slow on a card or a network share. */
const STALL_MILLISECONDS = 120_000;

export function backupRoute(engine: Engine): Route {
  let isRunning = false;
  return {
    method: 'POST',
    path: BACKUP_PATH,
    role: 'admin',
    async handle({ response }) {
      if (isRunning) throw new HttpError(429, 'Another backup is under way.');
      const frames = engine.backup();
      isRunning = true;
      try {
        // A receiver that has stopped would keep the checkpoint's files on the disk.
        response.setTimeout(STALL_MILLISECONDS).setHeader('content-type', BACKUP_TYPE);
        await pipeline(frames, response);
      } finally {
        isRunning = false;
      }
    },
  };
}
