import { join } from 'node:path';
import { CONFIG_NAMES } from '../project/load.js';
import { JSON_SCHEMA_NAME } from '../project/schema.js';
import { writeNewProject } from './new-project.js';
import { plainLog } from './terminal.js';

const CONFIG = `# yaml-language-server: $schema=${JSON_SCHEMA_NAME}
database: [schema.kql]

sources:
  - name: sensors
    mqtt: { topic: sensors/# }
    table: Readings
    metadata: { Timestamp: receivedAt }

rules:
  - name: too-hot
    table: Readings
    splitColumn: Device
    property: Celsius
    when: { isAbove: 80 }
    andStays: 10s
    message: "{Device} is at {Celsius} °C"
    # actions: [ops]

# actions:
#   ops: { webhook: { url: "\${OPS_URL}" } }
`;

const SCRIPT = `.create-merge table Readings (Timestamp: datetime, Device: string, Celsius: real)

// Without a retention policy, rows are kept until the disk is full.
.alter-merge table Readings policy retention softdelete = 30d

.create-or-alter materialized-view Latest on table Readings {
    Readings
    | summarize arg_max(Timestamp, *) by Device
}
`;

const TEST = `tests:
  - name: a device that stays hot alerts once, and a short spike does not
    steps:
      - table: Readings
        rows:
          - { Timestamp: 2030-01-01T00:00:00Z, Device: oven, Celsius: 85 }
          - { Timestamp: 2030-01-01T00:00:00Z, Device: kiln, Celsius: 90 }
      - at: 5s
        source: sensors
        message: { Device: kiln, Celsius: 60 }
        alerts: []
      - advance: 1m
        alerts:
          - { rule: too-hot, object: oven, time: 10s, message: oven is at 85 °C }
      - query: Latest | sort by Device asc
        result:
          - { Device: kiln, Celsius: 60 }
          - { Device: oven, Celsius: 85 }
`;

export function initCommand(directory: string): void {
  const files = new Map([
    [CONFIG_NAMES[0], CONFIG],
    ['schema.kql', SCRIPT],
    [join('tests', 'too-hot.yaml'), TEST],
  ]);
  writeNewProject(directory, files);
  plainLog(
    'info',
    `
Next, in that folder:
  edgehouse test
  edgehouse serve
  mosquitto_pub -t sensors/oven -m '{"Device": "oven", "Celsius": 85}'
  edgehouse query Latest`,
  );
}
