import { type Command, Option } from 'commander';
import { DELIVERY_STATES } from '../actions/delivery.js';

export function urlOption(): Option {
  return new Option('--url <url>', 'the server (default: http://127.0.0.1:8080). Its token goes in EDGEHOUSE_TOKEN');
}

/** `usage` is the name and the arguments. */
function remote(parent: Command, usage: string, description: string): Command {
  return parent.command(usage).description(description).addOption(urlOption());
}

function listing(parent: Command, usage: string, description: string): Command {
  const format = new Option('--format <format>', 'json is an object a line').choices(['table', 'json']);
  return remote(parent, usage, description).addOption(format.default('table'));
}

function addRuleCommands(rules: Command): void {
  const load = (): Promise<typeof import('./rules.js')> => import('./rules.js');
  const change = (verb: 'stop' | 'start' | 'silence' | 'unsilence' | 'acknowledge', description: string): Command =>
    remote(rules, `${verb} <rule>`, description).action(async (name, options) =>
      (await load()).changeRule(verb, name, options),
    );

  listing(rules, 'list', 'list the rules, with their counts').action(async (options) =>
    (await load()).listRules(options),
  );
  listing(rules, 'show <rule>', "show a rule, and each object's state")
    .option('--offset <count>', 'how many objects to skip')
    .option('--limit <count>', 'how many objects to show (default: 100)')
    .action(async (name, options) => (await load()).showRule(name, options));
  change('stop', 'stop a rule, which forgets its objects');
  change('start', 'start a stopped rule');
  change('silence', "hold back a rule's alerts for a while")
    .option('--for <duration>', 'how long, such as 2h')
    .addOption(new Option('--until <time>', 'when it ends, in ISO 8601').conflicts('for'))
    .option('--object <name>', 'only this object');
  change('unsilence', "end a rule's silence").option('--object <name>', "this object's, and not the rule's");
  change('acknowledge', "end the reminders of a rule's alarms until they recover")
    .alias('ack')
    .option('--object <name>', "only this object's");
  listing(rules, 'test <rule>', "send a made-up alert to a rule's actions").action(async (name, options) =>
    (await load()).testRule(name, options),
  );
}

function addDeliveryCommands(deliveries: Command): void {
  const load = (): Promise<typeof import('./deliveries.js')> => import('./deliveries.js');
  const selecting = (command: Command): Command =>
    command.option('--action <name>', 'only those of this action').option('--alert <id>', 'only those of this alert');

  selecting(listing(deliveries, 'list', 'list what was sent, is waiting or has failed'))
    .addOption(new Option('--state <state>', 'only those in this state').choices(DELIVERY_STATES))
    .option('--limit <count>', 'how many for each action and state (default: 100)')
    .action(async (options) => (await load()).listDeliveries(options));
  selecting(remote(deliveries, 'retry', 'try failed deliveries again')).action(async (options) =>
    (await load()).retryDeliveries(options),
  );
  selecting(remote(deliveries, 'discard', 'give up failed deliveries')).action(async (options) =>
    (await load()).discardDeliveries(options),
  );
}

/** The commands that drive a running server's /api routes. */
export function addServerCommands(program: Command): void {
  remote(program, 'reload', 'read the project again, and fail with the reason if that is refused')
    .addOption(new Option('--control <path>', 'the socket of serve --control, in place of a URL').conflicts('url'))
    .action(async (options) => (await import('./reload.js')).reloadCommand(options));
  remote(program, 'backup <folder>', "write a running server's data to a new folder, for serve --data").action(
    async (folder, options) => (await import('./backup.js')).backupCommand(folder, options),
  );
  addRuleCommands(program.command('rules').description('list, stop, silence and try out rules'));
  addDeliveryCommands(program.command('deliveries').description('list and retry the deliveries of alerts'));
}
