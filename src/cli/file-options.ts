import { type Command, InvalidArgumentError, Option } from 'commander';
import { epochUnits } from '../formats/epoch.js';
import { dateOrders, decimalMarks } from '../formats/settings.js';

export type { FileOptions } from '../formats/files/options.js';

/** The flags that settle what a record leaves open, in a file or in a message. */
export function recordOptions(): Option[] {
  return [
    new Option('--date-order <order>', 'whether 01/02/2025 has the day or the month first').choices(dateOrders),
    new Option('--decimal-mark <mark>', 'what 1.234 and 1,234 mean').choices(decimalMarks),
    new Option('--time-zone <zone>', 'the IANA zone of times that name none (default: UTC)'),
    new Option('--epoch <unit>', 'what a number in a datetime column counts since 1970').choices(epochUnits),
    new Option('--records <path>', 'where a document has its list of rows, such as data.stations'),
  ];
}

/** The flags that settle what a file leaves open. Their values have the names of `FileOptions`. */
export function addFileOptions(command: Command): Command {
  const options = [
    ...recordOptions(),
    new Option('--delimiter <character>', 'what separates the fields of CSV, such as ";" or tab'),
    new Option('--header-line <number>', 'the line of CSV that names the columns').argParser(lineNumber),
    new Option('--encoding <name>', 'the encoding of CSV, such as windows-1252 (default: utf-8)'),
    new Option('--mapping <name>', "an ingestion mapping of a project's table"),
  ];
  for (const option of options) command.addOption(option.helpGroup('Reading files:'));
  return command;
}

function lineNumber(text: string): number {
  if (!/^[1-9]\d{0,3}$/.test(text)) throw new InvalidArgumentError('Give a line from 1 to 9999.');
  return Number(text);
}
