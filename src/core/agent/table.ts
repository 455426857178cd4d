import { limits } from "../../protocol/limits.js";
import { TocsinError } from "../../protocol/problem.js";
import { didYouMean, either, quote } from "../../protocol/wording.js";

type Row = Record<string, unknown>;

function fault(message: string): TocsinError {
  return new TocsinError("invalid", message);
}

/** A cell that is written as a number would be is one. So 007 and 1.10 stay text. */
function cellValue(cell: string): unknown {
  if (/^(true|false)$/i.test(cell)) return cell.toLowerCase() === "true";
  return /^-?\d/.test(cell) && String(Number(cell)) === cell ? Number(cell) : cell;
}

/** The rows of RFC 4180 text, less blank ones. Spreadsheets in many countries write semicolons. */
function csvRows(whole: string): string[][] {
  const [hint = "", hinted] = /^sep=([,;\t])\n/i.exec(whole) ?? [];
  const text = whole.slice(hint.length);
  const header = /^.*\S.*$/m.exec(text)?.[0].replace(/"[^"]*"/g, "") ?? "";
  const separator = hinted ?? [",", ";", "\t"].toSorted((a, b) => header.split(b).length - header.split(a).length)[0];
  const cell = new RegExp(
    ` *"([^"]*(?:""[^"]*)*)" *(${separator}|\n|$)|(?! *")([^${separator}\n]*)(${separator}|\n|$)`,
    "y",
  );
  const rows: string[][] = [];
  for (let row: string[] = [], end: string | undefined; end !== ""; ) {
    const at = cell.lastIndex;
    const match = cell.exec(text);
    if (!match)
      throw fault(`line ${whole.slice(0, hint.length + at).split("\n").length} has a quote that is not closed.`);
    row.push(match[1]?.replaceAll('""', '"') ?? (match[3] as string).trim());
    end = match[2] ?? match[4];
    if (end === separator) continue;
    if (row.some((value) => value !== "")) rows.push(row);
    row = [];
  }
  return rows;
}

/** Rows under the names in the first line, each by the value of its `key` column (default: the first). */
export function readTable(saved: string, key: string | undefined): Record<string, Row> {
  const [header = [], ...rows] = csvRows(saved.replace(/\r\n?/g, "\n").replace(/^\uFEFF+/gm, ""));
  const columns = header.map((title) => title.trim().toLowerCase());
  const index = key === undefined ? 0 : columns.indexOf(key.toLowerCase());
  if (columns.length === 0) throw fault("it is empty. Its first line should name the columns.");
  if (index < 0)
    throw fault(`it has no column ${quote(key)}.${didYouMean(key ?? "", columns) || ` Use ${either(columns)}.`}`);
  const twice = columns.find((column, at) => column !== "" && columns.indexOf(column) < at);
  if (twice) throw fault(`it has two columns ${quote(twice)}. Rename one.`);
  if (rows.length > limits.knowledgeRows) throw fault(`it has over ${limits.knowledgeRows} rows, which is the limit.`);
  const table = new Map<string, Row>();
  for (const row of rows) {
    const name = row[index] ?? "";
    if (table.has(name)) throw fault(`two rows have the key ${quote(name)}. Remove one, or choose another key.`);
    if (row.slice(columns.length).some(Boolean))
      throw fault(`the row ${quote(name)} has more cells than there are columns.`);
    table.set(
      name,
      Object.fromEntries(columns.flatMap((column, at) => (column && row[at] ? [[column, cellValue(row[at])]] : []))),
    );
  }
  return Object.fromEntries(table);
}
