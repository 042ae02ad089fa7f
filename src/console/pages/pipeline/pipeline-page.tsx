import type { VNode } from 'preact';
import type { Pipeline } from '../../../server/console/api.js';
import { Empty, Loaded } from '../../parts/states.js';
import { usePoll } from '../../server/watch.js';
import { Graph } from './graph.js';
import { UnmatchedTopics } from './unmatched.js';

export function PipelinePage(): VNode {
  return (
    <Loaded from={usePoll<Pipeline>('api/pipeline', 1000)}>
      {(pipeline) => (
        <div class="stack">
          {pipeline.nodes.length === 0 ? (
            <Empty title="Nothing flows yet">
              <p>Create a table in a .kql file of the project, or on the Query page.</p>
              <pre class="sample">.create table Readings (Device: string, Celsius: real)</pre>
            </Empty>
          ) : (
            <Graph pipeline={pipeline} />
          )}
          {pipeline.unmatched.length > 0 && <UnmatchedTopics topics={pipeline.unmatched} />}
        </div>
      )}
    </Loaded>
  );
}
