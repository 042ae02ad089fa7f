import type { VNode } from 'preact';
import type { ListedProblem } from '../../../server/console/api.js';
import { ageText } from '../../format.js';
import { Log } from '../../parts/log.js';
import { Problem } from '../../parts/states.js';
import { TaskButton } from '../../parts/task-button.js';
import { request } from '../../server/http.js';
import { useTask } from '../../server/task.js';
import { useIsAdmin } from '../../shell/session.js';

export function ReloadButton({ onDone }: { onDone?(): void }): VNode {
  const task = useTask();
  return (
    <>
      <TaskButton task={task} work={() => request('api/reload', { body: {} }).then(onDone)}>
        Reload the project
      </TaskButton>
      {task.error && <Problem error={task.error} />}
    </>
  );
}

export function Problems({ problems }: { problems: readonly ListedProblem[] }): VNode {
  const canReload = useIsAdmin() && problems.some(({ subject }) => subject === 'project');
  return (
    <section class="card aside" aria-label="Problems">
      <header class="bar">
        <h2 class="status bad">Problems</h2>
        {canReload && <ReloadButton />}
      </header>
      <div class="content">
        <Log<ListedProblem>
          entries={problems}
          keyOf={(problem) => problems.indexOf(problem)}
          cells={{
            Age: ({ ageSeconds }) => ageText(1000 * ageSeconds),
            Reason: ({ cause }) => <p class="lines">{cause}</p>,
          }}
        />
      </div>
    </section>
  );
}
