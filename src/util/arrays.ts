type NumberArray = Float64Array | Float32Array | Int32Array | Uint32Array | Uint8Array;

/** Returns a longer copy of a typed array. */
export function lengthened<Data extends NumberArray>(data: Data, length: number): Data {
  const longer = new (data.constructor as new (length: number) => Data)(length);
  longer.set(data);
  return longer;
}
