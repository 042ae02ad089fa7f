import type { NodeKind, PipelineNode } from '../../../server/console/api.js';

export interface Placed {
  readonly node: PipelineNode;
  readonly column: number;
  /** It may be a fraction. */
  readonly row: number;
}

const KIND_ORDER: readonly NodeKind[] = ['source', 'reference', 'table', 'policy', 'view', 'forward', 'rule', 'action'];

/** Rows between a node and an edge that passes its column, which would otherwise seem to run through it. */
const LANE_CLEARANCE = 0.625;

function mean(values: readonly number[]): number {
  return values.reduce((sum, value) => sum + value, 0) / values.length;
}

/** Every node is to the right of its inputs. Rules share a column, and so do actions. */
function columnsOf(nodes: readonly PipelineNode[]): Map<string, number> {
  const byId = new Map(nodes.map((node) => [node.id, node]));
  const columns = new Map<string, number>();
  const firstStore = nodes.some(({ kind }) => kind === 'source' || kind === 'reference') ? 1 : 0;
  const columnOf = (id: string): number => {
    const node = byId.get(id);
    if (!node || columns.has(id)) return columns.get(id) ?? -1;
    const least = node.kind === 'table' ? firstStore : 0;
    const column = Math.max(least, ...node.inputs.map((input) => columnOf(input) + 1));
    columns.set(id, column);
    return column;
  };
  const isLate = ({ kind }: PipelineNode): boolean => kind === 'rule' || kind === 'action';
  const last = Math.max(0, ...nodes.filter((node) => !isLate(node)).map(({ id }) => columnOf(id)));
  for (const { id, kind } of nodes.filter(isLate)) columns.set(id, last + (kind === 'rule' ? 1 : 2));
  return columns;
}

/** Each column is centred, and ordered so that a node is near its inputs and beside the others of its folder. */
export function layOut(nodes: readonly PipelineNode[]): Map<string, Placed> {
  const columns = columnsOf(nodes);
  const groups = [...Map.groupBy(nodes, ({ id }) => columns.get(id) ?? 0)].sort(([left], [right]) => left - right);
  const tallest = Math.max(...groups.map(([, members]) => members.length));
  const placed = new Map<string, Placed>();
  groups.forEach(([, members], column) => {
    const pull = ({ inputs }: PipelineNode): number => {
      const rows = inputs.flatMap((id) => placed.get(id)?.row ?? []);
      return rows.length > 0 ? mean(rows) : tallest;
    };
    const folder = ({ kind, detail }: PipelineNode): string => (kind === 'table' || kind === 'view' ? detail : '');
    members.sort(
      (left, right) =>
        KIND_ORDER.indexOf(left.kind) - KIND_ORDER.indexOf(right.kind) ||
        folder(left).localeCompare(folder(right)) ||
        (left.kind === 'rule' ? 0 : pull(left) - pull(right)),
    );
    const lanes = groups
      .slice(column + 1)
      .flatMap(([, later]) => later.flatMap(({ inputs, lookups = [] }) => [...inputs, ...lookups]))
      .flatMap((id) => placed.get(id)?.row ?? [])
      .sort((left, right) => left - right);
    let row = Math.max(0, (tallest - members.length) / 2 - (lanes.length > 0 ? LANE_CLEARANCE - 0.5 : 0));
    for (const node of members) {
      for (const lane of lanes) if (Math.abs(row - lane) < LANE_CLEARANCE) row = lane + LANE_CLEARANCE;
      placed.set(node.id, { node, column, row: row++ });
    }
  });
  return placed;
}
