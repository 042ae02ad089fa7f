import type { FunctionRecord } from '../record.js';
import { commandLineFunction } from './command-line.js';
import { encodingFunctions } from './encodings.js';
import { extractionFunctions } from './extraction.js';
import { hashFunctions } from './hashes.js';
import { ipFunctions } from './ip.js';
import { notationFunctions } from './notations.js';
import { replaceFunctions } from './replacing.js';
import { searchFunctions } from './searching.js';
import { stringFunctions } from './strings.js';
import { urlFunctions } from './urls.js';
import { xmlFunction } from './xml.js';

export const textFamilies: Record<string, FunctionRecord[]> = {
  Strings: [...stringFunctions, ...notationFunctions, xmlFunction, commandLineFunction],
  'Searching and replacing': [...searchFunctions, ...extractionFunctions, ...replaceFunctions],
  URLs: urlFunctions,
  'Base64 and compression': encodingFunctions,
  Hashes: hashFunctions,
  'IP addresses': ipFunctions,
};
