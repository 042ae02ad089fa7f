import type { Labels, Metric } from '../../health/metrics.js';
import type { Engine } from '../../runtime/engine.js';
import { formatIsoDatetime } from '../../values/datetime.js';
import type { Exchange } from '../http/exchange.js';
import type { Route } from '../http/router.js';

export function statusRoutes(engine: Engine): Route[] {
  const metrics = (exchange: Exchange): void =>
    exchange.send('text/plain; version=0.0.4; charset=utf-8', [...engine.metrics.all()].map(exposition).join(''));
  return [
    { method: 'GET', path: '/healthz', role: 'public', handle: (exchange) => health(engine, exchange) },
    { method: 'GET', path: '/metrics', role: 'read', handle: metrics },
  ];
}

/** Problems name tables and hosts, so only those who may read see them. */
function health({ refusal, problems }: Engine, exchange: Exchange): void {
  const listed = problems.review().map((problem) => ({
    subject: problem.name,
    problem: problem.cause,
    since: formatIsoDatetime(problem.since.now),
    ageSeconds: problems.ageOf(problem),
  }));
  const whileTaking = listed.length > 0 ? 'degraded' : 'ok';
  const body = {
    status: refusal === undefined ? whileTaking : 'refusing',
    reason: refusal,
    problems: exchange.grant?.roles.has('read') ? listed : undefined,
  };
  exchange.sendJson(body, refusal === undefined ? 200 : 503);
}

function exposition(metric: Metric): string {
  const { name, help, type } = metric;
  const samples = [...metric.samples()].map(({ labels, value }) => `${name}${labelText(labels)} ${value}\n`);
  return `# HELP ${name} ${help}\n# TYPE ${name} ${type}\n${samples.join('').replaceAll('Infinity\n', 'Inf\n')}`;
}

function labelText(labels: Labels): string {
  const escaped = (value: string): string => value.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n');
  const pairs = Object.entries(labels).map(([name, value]) => `${name}="${escaped(value)}"`);
  return pairs.length === 0 ? '' : `{${pairs.join(',')}}`;
}
