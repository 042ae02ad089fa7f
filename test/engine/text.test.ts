import { isIPv6 } from 'node:net';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { limits } from '../../src/core/limits.js';
import { parseIpv6Network } from '../../src/engine/functions/text/addresses.js';
import { xxhash64 } from '../../src/engine/functions/text/xxhash.js';
import { rows, value } from '../support/kql.js';

const { raw } = String;

function gives(cases) {
  test.each(cases)('%s', (expression, expected) => {
    expect(value(expression)).toEqual(expected);
  });
}

describe('operators', () => {
  gives([
    ['"North_Pump 4" has "pump"', true],
    ['"North_Pump 4" has_cs "pump"', false],
    ['"pumps pump" has "pump"', true],
    ['"påpump" has "pump"', false],
    ['"𝒜pump" has "pump"', false],
    ['"a-b" has "-"', true],
    ['"x" has ""', true],
    ['"repump" hasprefix "pu"', false],
    ['"repump x" hassuffix "MP"', true],
    ['"repump x" !hassuffix_cs "MP"', true],
    ['"TØYEN" contains "øy"', true],
    ['"abc" !startswith "AB"', false],
    ['"abc" endswith_cs "bc"', true],
    ['"ΟΔΟΣ" =~ "οδοσ"', true],
    ['"a" !~ "A"', false],
    ['dynamic({"k": "v"}) has "v"', true],
    ['"a b" has_any ("c", dynamic([["B"]]))', true],
    ['"a b" has_all ("a", "c")', false],
    ['"a b" has_any (dynamic([]))', false],
  ]);

  test('has finds what a search of every place finds', () => {
    const unit = fc.constantFrom('a', 'b', ' ');
    const agrees = (text, term) => {
      const source = `${term.startsWith(' ') ? '' : '(?<![ab])'}${term}${term.endsWith(' ') ? '' : '(?![ab])'}`;
      expect(value(`"${text}" has "${term}"`)).toBe(new RegExp(source).test(text));
    };
    const terms = fc.string({ unit, minLength: 1, maxLength: 3 });
    fc.assert(fc.property(fc.string({ unit }), terms, agrees), { seed: 1, numRuns: 500 });
  });

  test('takes a pattern that differs from row to row', () => {
    const query = 'datatable(p:string)["^a", "B", "B", "c$"] | project "abc" matches regex p, "abc" contains p';
    expect(rows(query)).toEqual([
      [true, false],
      [false, true],
      [false, true],
      [true, false],
    ]);
  });
});

describe('regular expressions', () => {
  gives([
    [raw`extract(@"\w+", 0, "-blåbær-")`, 'blåbær'],
    [raw`extract(@"[^\W\d]+", 0, "1_é2")`, '_é'],
    [raw`extract(@"[]\d]+", 0, "a]1")`, ']1'],
    [raw`extract(@"[[:alpha:]\s]+", 0, "1a b")`, 'a b'],
    [raw`extract(@"\\d\u00e5", 0, @"\då")`, raw`\då`],
    ['extract("(a)", 2, "a")', ''],
    ['extract("x", 0, "a", typeof(real))', null],
    ['extract_all("(x)", "a")', null],
    ['extract_all("(a)|(b)", "b")', [['', 'b']]],
    ['replace_regex("abc", "b*", "-")', '-a-c-'],
    ['replace_regex("a🚲", "", "-")', '-a-🚲-'],
    [raw`replace_regex("a", "a", @"$0\\\0")`, raw`$0\a`],
    ['trim("a|b", "abxab")', 'bxa'],
    ['indexof_regex("🚲a", "a")', 1],
    ['indexof_regex("a", "a", 5)', -1],
    ['strcat(strrep("a", 5000), "!") matches regex "^(a+)+$"', false],
    ['"a-[b]" matches regex strcat("^", regex_quote("a-[b]"), "$")', true],
  ]);
});

describe('strings', () => {
  gives([
    ['substring("a🚲bc", 1, 2)', '🚲b'],
    ['substring("abc", 7)', ''],
    ['substring("abc", 1, -1)', ''],
    ['substring("abc", long(null))', ''],
    ['split("a,b", ",", 2)', []],
    ['split("ab", "")', ['ab']],
    ['toupper("straße")', 'STRAßE'],
    ['strrep("a", 0)', ''],
    ['indexof("🚲ab", "b", -1)', 2],
    ['indexof("ab", "b", 0, -2)', null],
    ['indexof("ab", "", 0, -1, 9)', -1],
    ['countof("ab", "")', 0],
    ['replace_string("aaa", "aa", "$&")', '$&a'],
    ['replace_strings("abc", dynamic(["bc", "ab", "a"]), dynamic(["1", "2", "3"]))', '31'],
    ['translate("ab", "", "abc")', 'c'],
    ['unicode_codepoints_to_string(65, 55296)', ''],
    [`extract_json("$.a", '{"a": [1]}')`, '[1]'],
    ['extract_json("$.a", "{")', ''],
    [`parse_csv('"open')`, null],
    ['parse_version("1.2.3.4.5")', null],
    ['format_bytes(0)', '0 Bytes'],
    ['tohex(int(-1), 10)', 'ffffffffff'],
  ]);
});

describe('URLs and encodings', () => {
  gives([
    ['parse_url("http://[fd00::1]:80/a?b#c").Host', '[fd00::1]'],
    ['parse_url("gateway/a").Host', ''],
    ['parse_urlquery("?constructor=1&flag")["Query Parameters"]', { constructor: '1', flag: '' }],
    ['url_decode("100% %c3%a5")', '100% å'],
    ['base64_decode_tostring("cHVtcA")', ''],
    ['base64_decode_tostring("/w==")', ''],
    ['base64_decode_toguid("cHVtcA==")', null],
    ['base64_encode_fromarray(dynamic([256]))', ''],
    ['base64_encode_fromguid("pump")', ''],
    ['gzip_decompress_from_base64_string("cHVtcA==")', ''],
    ['punycode_to_string("!")', ''],
    ['hash("a", 0)', null],
  ]);

  test('XXH64 gives the published values', () => {
    expect(xxhash64(Buffer.from(''))).toBe(0xef46db3751d8e999n);
    expect(xxhash64(Buffer.from('Nobody inspects the spammish repetition'))).toBe(0xfbcea83c8a378bf1n);
  });
});

describe('addresses', () => {
  gives([
    ['parse_ipv4("1.2.3.256")', null],
    ['parse_ipv4_mask("1.2.3.4", 33)', null],
    ['ipv4_compare("10.0.1.0", "10.0.0.255/24")', 1],
    ['ipv4_compare("10.0.0.9", "10.0.1.0/24")', -1],
    ['ipv4_is_in_range("10.0.0.1", "0.0.0.0/0")', true],
    ['ipv4_is_in_range("10.0.0.1", "x")', null],
    ['ipv4_is_private("10.0.0.0/7")', false],
    ['ipv4_range_to_cidr_list("0.0.0.0", "255.255.255.255")', ['0.0.0.0/0']],
    ['format_ipv4(-1)', ''],
    ['ipv6_is_match("::10.0.0.1", "::ffff:a00:1")', true],
    ['has_ipv4("at 10.0.0.1.", "10.0.0.1")', true],
    ['has_ipv4("at 10.0.0.1.5", "10.0.0.1")', false],
  ]);

  test('accepts the IPv6 addresses that Node does', () => {
    const piece = fc.constantFrom('1', 'ffff:', 'a:b:c:', ':', '::', '12345', ':1.2.3.4');
    const agrees = (text) => {
      fc.pre(!/\.4\d/.test(text));
      expect(parseIpv6Network(text) !== null).toBe(isIPv6(text));
    };
    fc.assert(fc.property(fc.string({ unit: piece, maxLength: 6 }), agrees), { seed: 1, numRuns: 3000 });
  });
});

describe('refusals', () => {
  test.each([
    ['datatable(s:string)[] | where s matches regex "a("', /not a regular expression/],
    ['datatable(s:string)[] | extend trim("a)(b", s)', /not a regular expression/],
    ['print "a" matches regex "[a-z&&b]"', /'&&'.* is not supported/],
    ['print extract_all("a", "a")', /1 to 16 groups/],
    ['print extract_all("(a)", dynamic(["constructor"]), "a")', /no group constructor/],
    [raw`print replace_regex("a", "a", @"\1")`, /no such group/],
    ['print extract_json("a", "{}")', /not a JSONPath/],
    ['print countof("a", "a", "fuzzy")', /'normal' and 'regex'/],
    ['print hash(decimal(1.5))', /decimal is not supported/],
    ['print hash_many(1, dynamic([]))', /dynamic is not supported/],
    ['print strrep("abc", 60000000)', /length of a string is over the limit/],
    ['print replace_string(strrep("a", 9000), "a", strrep("b", 9000))', /length of a string is over the limit/],
    ['print split(strrep(",", 2000000), ",")', /over the limit/],
  ])('%s', (query, message) => {
    expect(() => rows(query)).toThrow(message);
  });

  test('a text that decompresses past the limit', () => {
    const packed = gzipSync(Buffer.alloc(limits.stringLength + 1), { level: 1 }).toString('base64');
    expect(() => value(`gzip_decompress_from_base64_string("${packed}")`)).toThrow(/over the limit/);
  });
});
