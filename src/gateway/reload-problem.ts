import { isDeepStrictEqual } from 'node:util';
import { messageOf } from '../core/errors.js';
import { WITHHELD_REASON } from '../health/rule-checkup.js';
import type { Project } from '../project/load.js';
import { withoutExcerpts } from '../server/console/problems.js';
import { settingAt } from '../server/console/written.js';

/** The cause of a failed reload, as every reader may see it. `project` is absent if the files could not be loaded. */
export function reloadProblem(error: unknown, project: Project | undefined): string {
  const reason = withoutExcerpts(messageOf(error));
  const secretive = project?.rules.find(({ definition, file, path }) => {
    const { written, used } = settingAt(file, path);
    return reason.includes(`Rule '${definition.name}'`) && !isDeepStrictEqual(written, used);
  });
  const shown = secretive ? `The rule '${secretive.definition.name}' has an error. ${WITHHELD_REASON}` : reason;
  return `The project was not reloaded, and may not start as it is. ${shown}`;
}
