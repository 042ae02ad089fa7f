import { execFileSync } from 'node:child_process';
import { join, resolve } from 'node:path';
import { Program, scratchFolder } from './program.js';

const builds = new Map<string, string>();

/** Built as it is shipped, where it finds its own dependencies and not the peers'. */
export function builtCli(entry = 'src/cli/main.ts'): string {
  const known = builds.get(entry);
  if (known) return known;
  const outdir = scratchFolder({}, resolve('build'));
  const build = ['--import', 'tsx', 'scripts/build.ts', '--outdir', outdir, '--cli', entry];
  execFileSync(process.execPath, build, { stdio: 'inherit' });
  const cli = join(outdir, 'cli.js');
  builds.set(entry, cli);
  return cli;
}

export interface LaunchOptions {
  readonly flags?: readonly string[];
  readonly nodeFlags?: readonly string[];
  readonly cli?: string;
  /** Beside those of this process. */
  readonly variables?: Readonly<Record<string, string>>;
}

export function launch(project: string, options: LaunchOptions = {}): Program {
  const { flags = [], nodeFlags = [], cli = builtCli(), variables } = options;
  const ports = ['--http', '127.0.0.1:0', '--mqtt', '127.0.0.1:0'];
  return new Program([...nodeFlags, cli, 'serve', project, ...ports, ...flags], variables);
}

interface KustoReply {
  readonly Tables: readonly { Columns: readonly { ColumnName: string }[]; Rows: readonly unknown[][] }[];
}

/** `edgehouse serve` on free loopback ports. */
export class Server {
  private constructor(
    readonly program: Program,
    readonly httpUrl: string,
    readonly mqttUrl: string,
  ) {}

  static async start(project: string, options?: LaunchOptions): Promise<Server> {
    const program = launch(project, options);
    const [, httpUrl, mqttUrl] = await program.logged(/ready on (\S+) and ([^\s"]+)"/);
    return new Server(program, httpUrl, mqttUrl);
  }

  async firstRow<Row>(csl: string): Promise<Row> {
    const response = await fetch(`${this.httpUrl}/v1/rest/query`, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify({ db: 'bench', csl }),
    });
    if (!response.ok) throw new Error(`'${csl}' failed: ${await response.text()}`);
    const [{ Columns, Rows }] = ((await response.json()) as KustoReply).Tables;
    return Object.fromEntries(Columns.map(({ ColumnName }, index) => [ColumnName, Rows[0][index]])) as Row;
  }

  /** One that has no labels, without its prefix. */
  async metric(name: string): Promise<number> {
    const lines = (await (await fetch(`${this.httpUrl}/metrics`)).text()).split('\n');
    const line = lines.find((candidate) => candidate.startsWith(`edgehouse_${name} `));
    if (!line) throw new Error(`There is no metric '${name}'.`);
    return Number(line.split(' ')[1]);
  }
}
