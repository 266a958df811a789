// Steps from pasted text or a dropped file: a list with a step a line, or JSON.

const MARKER =
  /^(?:[-*+]\s+|[•◦▪‣●○·–—\uf0b7]\s*|step\s*\d+\s*[-–—.:)]*\s*|\(?[a-z]\)\s+|\(?\d+(?:\.?\)|[.:](?!\d)|\t|\s+[-–—]\s(?!\d))\s*)(?:\[[ x]?\]\s*)?/i;
const HEADING = /^(?:#+\s+|title:\s*)/i;
const IMAGE = /\s*!\[[^\]]*\]\(<?([^)>]+)>?\)/; // Markdown's
const SET_OFF = /^.*[\p{L}\d] *\n\s*\n(?!.*(\n.+)*\n\s*\n)/u; // no sentence, above the only gap
const DECORATION = /^(?:[-=*_]{3,}|```\w*)$/;

export const isText = ({ name, type }) =>
  type.startsWith("text/") || /\.(txt|md|markdown|jsonl?)$/i.test(name);

export async function textOf(file) {
  const bytes = await file.arrayBuffer();
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new Error(`${file.name} is not UTF-8 text. Save it as UTF-8.`);
  }
}

/** Gives { title, steps }, each step a { text, image }. An image is a data URL or a file's name. */
export const readSteps = (text) => (/^\s*(\{|\[\s*["{])/.test(text) ? fromJson : fromLines)(text);

function fromLines(text) {
  const lines = text
    .split(/\r\n?|\n/)
    .filter((line) => line.trim() && !DECORATION.test(line.trim()));
  const isItem = (line) => MARKER.test(line.trim());
  const isList = lines.filter(isItem).length >= 2;
  const first = lines[0]?.trim() ?? "";
  const isSetOff = lines.length > 2 && SET_OFF.test(text.trim().replaceAll("\r", ""));
  const isTitle =
    !isItem(first) && (isList || isSetOff || HEADING.test(first) || first.endsWith(":"));
  const steps = [];
  for (const line of lines.slice(isList ? lines.findIndex(isItem) : Number(isTitle))) {
    const bare = line.trim();
    const isWrapped = isList && steps.length && !isItem(line) && /^(\s|\p{Ll}|!\[)/u.test(line);
    if (isWrapped) steps.at(-1).text += ` ${bare}`;
    else if (!HEADING.test(bare)) steps.push({ text: bare.replace(MARKER, "") });
  }
  return {
    title: isTitle ? first.replace(HEADING, "").replace(/:$/, "") : "",
    steps: steps.map(({ text }) => ({
      text: text.replace(IMAGE, "").trim(),
      image: text.match(IMAGE)?.[1],
    })),
  };
}

function fromJson(text) {
  let story;
  try {
    story = JSON.parse(text);
  } catch {
    throw new Error("That is not one valid JSON value. For several stories, start a job.");
  }
  const listed = story.steps ?? story;
  const steps =
    Array.isArray(listed) && listed.map((s) => (typeof s === "string" ? { text: s } : s));
  if (!steps || !steps.every((step) => typeof (step?.text ?? step?.image) === "string")) {
    throw new Error('JSON steps look like {"steps": ["Mix.", {"text": "Bake."}]}.');
  }
  return { title: story.title ?? "", steps };
}
