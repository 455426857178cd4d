/** The input is not text in any encoding that is read. */
export class EncodingError extends Error {
  override readonly name = "EncodingError";
}

function encodingOf(head: Buffer): "utf-8" | "utf-16le" | "utf-16be" {
  const start = head.toString("hex", 0, 4);
  if (start.startsWith("1f8b")) throw new EncodingError("The input is compressed. Pipe it through gunzip.");
  if (/^(0000|(fffe|..00)0000)/.test(start))
    throw new EncodingError("The input is not UTF-8 or UTF-16. Save it as UTF-8.");
  // JSON starts with an ASCII character, so a zero byte gives UTF-16 away even without a byte order mark.
  if (/^(fffe|..00)/.test(start)) return "utf-16le";
  return /^(feff|00)/.test(start) ? "utf-16be" : "utf-8";
}

type Convert = (chunk: Buffer, more: boolean) => Buffer;

function converterFor(head: Buffer): Convert {
  const encoding = encodingOf(head);
  if (encoding === "utf-8") return (chunk) => chunk;
  const decoder = new TextDecoder(encoding, { fatal: true });
  return (chunk, stream) => {
    try {
      return Buffer.from(decoder.decode(chunk, { stream }));
    } catch {
      throw new EncodingError("The input starts as UTF-16, but here or further on it is not. Save it as UTF-8.");
    }
  };
}

/** UTF-8 passes untouched; UTF-16, which PowerShell writes, is converted. */
export async function* toUtf8(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let head: Buffer = Buffer.alloc(0);
  let convert: Convert | undefined;
  for await (const chunk of chunks) {
    if (convert) {
      yield convert(chunk, true);
      continue;
    }
    head = Buffer.concat([head, chunk]);
    if (head.length < 4) continue;
    convert = converterFor(head);
    yield convert(head, true);
  }
  yield convert ? convert(Buffer.alloc(0), false) : converterFor(head)(head, false);
}
