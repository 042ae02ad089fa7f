// How CSV is written, by the server and by the console alike.

/** Starts a download. Without it, Excel reads UTF-8 in the code page of its machine. */
export const BYTE_ORDER_MARK = '\ufeff';

const ONLY_COMMAS = /^,*$/;
/** What a spreadsheet would run, also after the spaces that some of them trim. */
const FORMULA_START = /^(?:[\t\r\n]|\s*[=+\-@＝＋－＠])/;
/** Semicolons and tabs separate fields in some locales. */
const NEEDS_QUOTES = /[",;\t\r\n]/;

export function csvField(text: string, isUsersText: boolean): string {
  const safe = isUsersText && FORMULA_START.test(text) ? `'${text}` : text;
  return NEEDS_QUOTES.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

/** If all its fields are empty, the first is quoted, or it would read as a blank row. */
export function csvRecord(joinedFields: string): string {
  return ONLY_COMMAS.test(joinedFields) ? `""${joinedFields}` : joinedFields;
}
