import { expect, test } from 'vitest';
import { value } from '../support/kql.js';

const parsed = (text) => value(`parse_xml(${JSON.stringify(text)})`);

test.each([
  ['<e/>', null],
  ['<e>on</e>', 'on'],
  ['<e>0</e>', 0],
  ['<e unit="C"/>', { '@unit': 'C' }],
  ['<e unit="C"> 21.5 </e>', { '@unit': 'C', '#text': 21.5 }],
  ['<e> <a>x</a> <b/> <a>y</a> </e>', { a: ['x', 'y'], b: null }],
  ['<e> hot <a>x</a></e>', { '#text': 'hot', a: 'x' }],
  ['\ufeff\r\n<?xml version="1.0"?><!-- note --><e><?skip it?><![CDATA[<b>]]>&amp;&#248;</e>\r\n', '<b>&ø'],
  [
    '<e xmlns:s="urn:s"><s:v>1</s:v><__proto__>x</__proto__></e>',
    JSON.parse('{"@xmlns:s": "urn:s", "s:v": 1, "__proto__": "x"}'),
  ],
])('parse_xml reads %j', (text, element) => expect(parsed(text)).toEqual({ e: element }));

test.each([
  '007',
  '1.10',
  '118.0',
  '-0',
  '-0.0',
  '1e5',
  '0.0000001',
  '0.1',
  '12345678901234567890',
  '123456789012345.678',
])('the text %s loses nothing', (text) => expect(value(`tostring(parse_xml("<e>${text}</e>").e)`)).toBe(text));

test.each([
  '',
  'text',
  '<a><b></a>',
  '<a/><b/>',
  '<!DOCTYPE a [<!ENTITY x "xx"><!ENTITY y "&x;&x;">]><a>&y;</a>',
  '<!DOCTYPE a [<!ENTITY x SYSTEM "absent.txt">]><a>&x;</a>',
])('%j is null', (text) => expect(parsed(text)).toBeNull());

test('its size and depth are bounded', () => {
  expect(parsed(`<e>${'ø'.repeat(524_288)}</e>`)).toBeNull();
  const nested = (depth) => '<e>'.repeat(depth) + '</e>'.repeat(depth);
  expect(parsed(nested(64))).toHaveProperty('e.e');
  for (const depth of [65, 100_000]) expect(() => parsed(nested(depth))).toThrow(/nesting depth/);
});
