/** Node's types lack it. */
declare const WebAssembly: {
  Module: new (binary: Uint8Array) => object;
  Memory: new (pages: { initial: number; maximum: number }) => WasmMemory;
  Instance: new (module: object, imports: object) => { exports: unknown };
};

export interface WasmMemory {
  readonly buffer: ArrayBuffer;
}

const PAGE_BYTES = 65_536;

/** At least so many bytes, which never grow. Throws where there is no WebAssembly, or no address space for it. */
export function wasmMemoryOf(bytes: number): WasmMemory {
  const pages = Math.ceil(bytes / PAGE_BYTES);
  return new WebAssembly.Memory({ initial: pages, maximum: pages });
}

/** Takes what scripts/wasm.ts wrote. */
export function compileWasm(base64: string): object {
  return new WebAssembly.Module(Buffer.from(base64, 'base64'));
}

/** `host` has what the module's source declares. */
export function exportsOf<Exports>(module: object, memory: WasmMemory, host: object): Exports {
  return new WebAssembly.Instance(module, { env: { memory }, host }).exports as Exports;
}
