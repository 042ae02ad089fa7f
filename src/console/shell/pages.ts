import type { FunctionComponent } from 'preact';
import { AlarmsPage } from '../pages/alarms/alarms-page.js';
import { AlertsPage } from '../pages/alerts/alerts-page.js';
import { DeadLettersPage } from '../pages/alerts/dead-letters-page.js';
import { DashboardPage } from '../pages/dashboard/dashboard-page.js';
import { PipelinePage } from '../pages/pipeline/pipeline-page.js';
import { QueryPage } from '../pages/query/query-page.js';
import { RulesPage } from '../pages/rules/rules-page.js';

export interface Page {
  readonly path: string;
  readonly title: string;
  readonly Content: FunctionComponent;
}

/** The keys 1 to 7 open them. */
export const pages: readonly Page[] = [
  { path: 'dashboard', title: 'Dashboard', Content: DashboardPage },
  { path: 'pipeline', title: 'Pipeline', Content: PipelinePage },
  { path: 'query', title: 'Query', Content: QueryPage },
  { path: 'alarms', title: 'Alarms', Content: AlarmsPage },
  { path: 'rules', title: 'Rules', Content: RulesPage },
  { path: 'alerts', title: 'Alerts', Content: AlertsPage },
  { path: 'dead-letters', title: 'Dead letters', Content: DeadLettersPage },
];
