/** Parses a JSON file. glTF and view files are UTF-8, with or without a byte-order mark. */
export function parseJson(bytes: Uint8Array): unknown {
  // JSON starts with an ASCII character, which has a zero byte in UTF-16. Windows PowerShell writes such files.
  if (/^(255,254|254,255|0,[1-9]\d*|[1-9]\d*,0),/.test(bytes.subarray(0, 4).join()))
    throw new Error('its text is UTF-16: save it as UTF-8');
  try {
    return JSON.parse(new TextDecoder().decode(bytes));
  } catch (cause) {
    throw new SyntaxError(`not valid JSON: ${(cause as Error).message}`, { cause });
  }
}
