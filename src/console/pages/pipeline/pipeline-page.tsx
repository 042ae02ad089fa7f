import type { VNode } from 'preact';
import type { Pipeline, PipelineNode } from '../../../server/console/api.js';
import { setFilters, useFilters } from '../../parts/listing.js';
import { Empty, Loaded } from '../../parts/states.js';
import { usePoll } from '../../server/watch.js';
import { Disk } from './disk.js';
import { Graph } from './graph.js';
import { ageOf, LetterCauses, useLetterCauses } from './letter-causes.js';
import { NodeCard } from './node-card.js';
import { letterKeyOf, NodeDialog } from './node-dialog.js';
import { Problems } from './problems.js';
import { UnmatchedTopics } from './unmatched.js';

/** How long an error colours its node, and how long its cause is listed. */
const [MARKED_MILLISECONDS, LISTED_MILLISECONDS] = [60_000, 86_400_000];

function Overview({ pipeline }: { pipeline: Pipeline }): VNode {
  const { nodes, problems, unmatched, disk, now } = pipeline;
  const letters = useLetterCauses();
  const causes = (letters.value ?? []).filter(({ Time }) => ageOf(Time, now) < LISTED_MILLISECONDS);
  const { node: chosen } = useFilters();
  const opened = nodes.find(({ id }) => id === chosen);
  const errorAgeOf = (node: PipelineNode): number | undefined => {
    const key = letterKeyOf(node);
    // A table is to blame only for what it took in part.
    const letter = key && causes.find((cause) => cause[key[0]] === key[1] && (node.kind !== 'table' || cause.Stored));
    const age = ageOf(letter?.Time ?? node.lastError?.time ?? '', now);
    return age < MARKED_MILLISECONDS ? age : undefined;
  };
  return (
    <div class="stack pipeline">
      {disk && <Disk use={disk} isShort={problems.some(({ subject }) => subject === 'disk space')} />}
      {problems.length > 0 && <Problems problems={problems} />}
      {nodes.length === 0 ? (
        <Empty title="Nothing flows yet">
          <p>Create a table in a .kql file of the project, or on the Query page.</p>
          <pre class="sample">.create table Readings (Device: string, Celsius: real)</pre>
        </Empty>
      ) : (
        <Graph pipeline={pipeline}>
          {(node, rate) => (
            <NodeCard
              node={node}
              rate={rate}
              errorAge={errorAgeOf(node)}
              onOpen={() => setFilters({ node: node.id })}
            />
          )}
        </Graph>
      )}
      {(causes.length > 0 || letters.error) && (
        <section class="card aside" aria-label="Messages that did not fit">
          <header class="bar">
            <h2>Messages that did not fit</h2>
            <span class="muted">Each cause of the last day, with its latest message.</span>
          </header>
          <div class="content">
            <Loaded from={letters}>{() => <LetterCauses causes={causes} now={now} />}</Loaded>
          </div>
        </section>
      )}
      {unmatched.length > 0 && <UnmatchedTopics topics={unmatched} now={now} />}
      {opened && <NodeDialog node={opened} now={now} onClose={() => setFilters({ node: undefined })} />}
    </div>
  );
}

export function PipelinePage(): VNode {
  return (
    <Loaded from={usePoll<Pipeline>('api/pipeline', 1000)}>{(pipeline) => <Overview pipeline={pipeline} />}</Loaded>
  );
}
