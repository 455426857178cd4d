const quoted = (text: string): string => `'${text.replaceAll("'", "''")}'`;

/** A filter's expression for exactly this text. A lone backslash cannot be written before a quote, so each is made. */
export function literal(text: string): string {
  if (!text.includes("\\")) return quoted(text);
  return `CONCAT_WS(LEFT('\\\\', 1), ${text.split("\\").map(quoted).join(", ")})`;
}

export function allOf(...filters: (string | undefined)[]): string | undefined {
  const given = filters.filter(Boolean);
  return given.length > 1 ? given.map((filter) => `(${filter})`).join(" AND ") : given[0];
}
