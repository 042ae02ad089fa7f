import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderWith } from '../support/cli.js';
import { codeBlocksOf } from '../support/markdown.js';
import { findProgram, freePort } from '../support/programs.js';
import { currentBinary, launch } from '../support/shipped.js';

test('the tutorial leads from the binary to an alert', { timeout: 180_000 }, async () => {
  findProgram('mosquitto_pub', 'mosquitto-clients');
  findProgram('openssl');
  const cwd = folderWith();
  symlinkSync(await currentBinary(), join(cwd, 'edgehouse'));

  // The commands run as they are written, but on free ports of loopback.
  const [http, mqtt] = [await freePort(), await freePort()];
  const onLoopback = (code: string) =>
    code
      .replaceAll('0.0.0.0', '127.0.0.1')
      .replaceAll(/\b(?:8080|1883)\b/g, (port) => `${port === '8080' ? http : mqtt}`)
      .replaceAll('edgehouse serve', `$& --http 127.0.0.1:${http} --mqtt 127.0.0.1:${mqtt}`)
      .replaceAll('edgehouse query', `$& --url http://127.0.0.1:${http}`);

  const openTerminal = () => {
    const terminal = launch('bash', ['-e'], { cwd, env: { PATH: process.env.PATH } });
    // Like an interactive shell, it outlives a Ctrl-C.
    terminal.type('trap : INT\n');
    return terminal;
  };
  const [first, second] = [openTerminal(), openTerminal()];
  let [starts, commands] = [0, 0];
  let shown = '';
  for (const block of codeBlocksOf('tutorial.md')) {
    const code = onLoopback(block.code);
    if (block.language === 'text') {
      expect(shown).toContain(code.trimEnd());
    } else if (code.includes('edgehouse serve')) {
      if (starts > 0) first.interrupt();
      first.type(code);
      await first.printed(new RegExp(`(?:is ready on.*){${++starts}}`, 's'));
      shown = first.output();
    } else {
      const before = second.output().length;
      second.type(`${code}echo done ${++commands}\n`);
      await second.printed(new RegExp(`^done ${commands}$`, 'm'));
      shown = second.output().slice(before);
    }
  }

  await first.printed(/tele\/desk\/SENSOR is at 31\.5 °C/);
  const stored = `Messages | summarize Topics = strcat_array(make_set(Topic), " ")`;
  second.type(onLoopback(`./edgehouse query '${stored}' --format json\n`));
  await second.printed(/^\{"Topics":"tele\/desk\/SENSOR"\}$/m);
  second.type(`mosquitto_pub -h 127.0.0.1 -p ${mqtt} -t tele/desk/SENSOR -m 1 || echo refused without a token\n`);
  await second.printed(/^refused without a token$/m);
});
