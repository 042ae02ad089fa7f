#!/usr/bin/env node
import { Command, Option } from 'commander';
import { EdgehouseError } from '../core/errors.js';
import { addBenchCommand } from './bench/command.js';
import { addFileOptions, recordOptions } from './file-options.js';
import { beginLeanStart } from './lean-start.js';
import { addServerCommands, urlOption } from './server-commands.js';
import { printableLines } from './terminal.js';

/** That of package.json, which a single binary does not have beside it. A test keeps them equal. */
const VERSION = '0.1.0';

// Each command is loaded only when it is run.
const program = new Command('edgehouse')
  .description('KQL tables, update policies, views and alert rules on an IoT gateway.')
  .version(VERSION, '-V, --version', 'print the version')
  .showHelpAfterError('See --help.');

function projectCommand(name: string, description: string): Command {
  return program.command(name).description(description).argument('[dir]', "the project's folder", '.');
}

function withAddresses(command: Command): Command {
  return command
    .option('--http <host:port>', 'where HTTP, WebSocket and the console listen (default: 127.0.0.1:8080)')
    .option('--mqtt <host:port>', 'where the MQTT broker listens (default: 127.0.0.1:1883)');
}

program.commandsGroup('Run:');

withAddresses(program.command('demo'))
  .description('run a simulated bike city')
  .action(async (options) => (await import('./demo/index.js')).demoCommand(options));

withAddresses(projectCommand('serve', 'run a project'))
  .option('--data <dir>', 'where the data is kept (default: .edgehouse in the project)')
  .addOption(new Option('--memory', 'keep nothing on disk').conflicts('data'))
  .option('--control <path>', 'a Unix socket to make, on which reload needs no token')
  .action(async (directory, options) => {
    const leanStart = beginLeanStart();
    await (await import('./serve.js')).serveCommand(directory, options, leanStart);
  });

addFileOptions(
  program
    .command('replay')
    .description('feed files through a project on a virtual clock, and print its alerts')
    .argument('<dir>', "the project's folder")
    .argument('<table=file...>', 'the files, each with the table that takes it')
    .option('--time <kql>', 'a datetime expression over the input row, which drives the clock')
    .option('--query <kql>', "print this query's rows at the end, in place of the alerts"),
).action(async (directory, inputs, options) => (await import('./replay.js')).replayCommand(directory, inputs, options));

addFileOptions(
  program
    .command('query')
    .description('run a query or a command, on a server or over files')
    .argument('[kql]', 'the text, or - for stdin. Without it, a prompt opens')
    .addOption(urlOption().conflicts('table'))
    .option('--table <name=file...>', 'files to query, each as a table')
    .addOption(
      new Option('--format <format>', 'json is an object a line')
        .choices(['table', 'json', 'csv', 'arrow', 'parquet'])
        .default('table'),
    ),
).action(async (text, options) => (await import('./query/index.js')).queryCommand(text, options));

program.commandsGroup('Work on a project:');

projectCommand('init', 'write a small project to start from').action(async (directory) =>
  (await import('./init.js')).initCommand(directory),
);

projectCommand('check', 'report every error in a project, without starting it')
  .option('--data <dir>', 'the data to compare it with, which may be in use (default: .edgehouse in the project)')
  .action(async (directory, options) => (await import('./check.js')).checkCommand(directory, options));

projectCommand('test', "run a project's tests on a virtual clock")
  .option('--only <text>', 'only the tests with this in their name')
  .action(async (directory, options) => (await import('./test.js')).testCommand(directory, options));

addBenchCommand(program);

program
  .command('import')
  .description("make a project of a Fabric workspace's Git export")
  .argument('<from>', 'a folder of the export, or one exported dashboard')
  .argument('<dir>', "the new project's folder. Any .kql files in it give the tables that the export lacks")
  .option('--database <name>', 'the KQL database, if the export has several')
  .action(async (from, directory, options) => (await import('./import.js')).importCommand(from, directory, options));

program
  .command('export')
  .description('print the schema as a Kusto script, or the rules for Fabric Activator')
  .argument('[dir]', 'the project\'s folder (default: ".")')
  .addOption(new Option('--url <url>', 'a running server, in place of a folder').conflicts('rules'))
  .option('--rules', 'print the rules as ReflexEntities.json')
  .option('--workspace <id>', 'with --rules: the Fabric workspace')
  .option('--item <id>', 'with --rules: the KQL database that has the tables')
  .option('--teams <address>', 'with --rules: who gets a Teams message from rules that send no email')
  .action(async (directory, options) => (await import('./export.js')).exportCommand(directory, options));

addServerCommands(program.commandsGroup('Manage a running server:'));

const deadLetters = program.command('dead-letters').description('list messages that were not stored, and retry them');

function letterCommand(usage: string, description: string): Command {
  return deadLetters
    .command(usage)
    .description(description)
    .addOption(urlOption())
    .option('--source <name>', 'only those of this source')
    .option('--table <name>', 'only those for this table');
}

letterCommand('list', 'list them, oldest first')
  .option('--after <id>', 'only those after this one')
  .option('--limit <count>', 'how many (default: 100)')
  .addOption(new Option('--format <format>', 'json is an object a line').choices(['table', 'json']).default('table'))
  .action(async (options) => (await import('./dead-letters.js')).listLetters(options));

const retry = letterCommand('retry [id...]', 'ingest them again, through their sources as these are now')
  .option('--mapping <name>', 'for those that came over HTTP or WebSocket. Empty for none')
  .addOption(
    new Option('--ignore-first-record <bool>', 'for CSV or text that came over HTTP').choices(['true', 'false']),
  )
  .action(async (ids, options) => (await import('./dead-letters.js')).retryLetters(ids, options));
for (const option of recordOptions()) retry.addOption(option.helpGroup('For those that came over HTTP or WebSocket:'));

process.stderr.on('error', () => {});
process.stdout.on('error', ({ code, message }: NodeJS.ErrnoException) => {
  // A reader that has gone, such as `head`, is no failure of ours.
  if (code === 'EPIPE' || process.exitCode) return;
  process.stderr.write(`Cannot write the output: ${message}.\n`);
  process.exitCode = 1;
});

program.parseAsync().catch((error: unknown) => {
  if (error instanceof EdgehouseError) process.stderr.write(`${printableLines(error.message)}\n`);
  else console.error(error);
  process.exitCode = 1;
});
