// The binary's entry. The program and each large library are assets, which stay in the file until they are required.
// They are kept as gzip, since what is read of the file counts as the process's memory from then on.
const { isBuiltin } = require('node:module');
const { getRawAsset } = require('node:sea');
const { Script } = require('node:vm');
const { constants, gunzipSync } = require('node:zlib');

const modules = new Map();

function unpack(name) {
  const packed = Buffer.from(getRawAsset(name));
  // Gzip ends with the size. With room to spare, the result is one buffer that the system takes back whole.
  const size = packed.readUInt32LE(packed.length - 4);
  return gunzipSync(packed, { chunkSize: size + constants.Z_MIN_CHUNK });
}

function compile(name, codeCache) {
  const source = unpack(name).toString('latin1');
  return new Script(source, { filename: name, cachedData: codeCache && unpack(codeCache) }).runInThisContext();
}

function load(name, codeCache) {
  if (isBuiltin(name)) return require(name);
  if (!modules.has(name)) {
    const module = { exports: {} };
    compile(name, codeCache)(module, module.exports, (other) => load(other));
    modules.set(name, module);
  }
  return modules.get(name).exports;
}

if (process.argv[2] === '--licences') console.log(unpack('licences').toString());
else load('edgehouse', 'code-cache');
