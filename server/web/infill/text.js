// A title and steps from plain text or Markdown.
//
// No line is left out: it starts a step, joins the one above it, or is part of the title.
// clients/commands/steps_text.py is the same, function for function. One file tests both.

export const IMAGE = /!\[([^\]]*)\]\(<?([^)>]+)>?\)/g; // Markdown's
const LINE = new RegExp(
  String.raw`^(?<heading>#+\s+|(?:[Tt]itle|TITLE):\s*)?` +
    String.raw`(?:(?<step>(?:[Ss]tep|STEP)\s*\d+(?:\s*[-–—.:)]+(?!\d)|$|\s+(?=[A-Z])))` +
    String.raw`|(?<number>\(?\d{1,3}(?:\.?\)|[.:](?!\d)|\s*[-–—]\s+(?![\s\d])|\t))` +
    String.raw`|(?<bullet>[-*+]\s|[-*](?=[A-Za-z][^*]*$)|[•◦▪‣●○·–\uf0b7]|\(?[A-Za-z]\)\s)` +
    String.raw`)?\s*(?:\[[ xX]?\]\s)?(?<text>.*)`,
);

export const spaced = (text) => text.replace(/\s+/g, " ").trim();

// A section is "Step 2" or a numbered heading, and has all the lines below it.
const isHeading = ({ kind }) => kind === "heading" || kind === "section";
const isItem = ({ kind }) => kind !== "heading" && kind !== "plain";
const isLabel = ({ kind, text }) => kind === "heading" || (kind === "plain" && text.endsWith(":"));
const isSentence = ({ text }) => /[.!?…。！？]["'”’»)]*$/.test(text);
const isLower = ({ text }) => text.charAt(0) !== text.charAt(0).toUpperCase();
const hasImage = (block) => block.some(({ text }) => text.search(IMAGE) >= 0);
const runsOn = (last, line) =>
  line.kind === "plain" && !line.afterGap && isLower(line) && !isSentence(last);

const pairs = (list) => list.slice(1).map((each, n) => [list[n], each]);
const leading = (list, test) => [...list.map(test), false].indexOf(false);

export function titleAndSteps(text) {
  const lines = linesOf(text);
  const isOnlyOne = ({ level }) => lines.filter((line) => line.level === level).length === 1;
  const headings = leading(lines, (line) => line.kind === "heading" && isOnlyOne(line));
  let above, blocks;
  // Bullets below a label are its details, if steps enough remain.
  for (const nests of [true, false]) {
    blocks = blocksOf(lines.slice(headings), nests);
    above = titleBlocks(blocks, headings > 0);
    if (blocks.length - above > 2) break;
  }
  const title = lines.slice(0, headings + above).map(({ text }) => text.replace(/:$/, ""));
  const steps = labelled(blocks.slice(above)).map(joined);
  return [title.filter(Boolean).join(" – "), steps.filter(Boolean)];
}

function linesOf(text) {
  const rows = text.replace(/\*\*(\S[^\n]*?)\*\*/g, "$1").split(/\r\n?|[\n\v\f\x85\u2028\u2029]/);
  const found = rows.flatMap((row, n) => (row.trim() ? [[n, row.trim().match(LINE)]] : []));
  const marks = found.map(([, { groups }]) => groups.number).filter(Boolean);
  const numbers = marks.map((mark) => Number(mark.replace(/\D/g, "")));
  // Those of rooms or days are words.
  const counts = numbers.includes(1) || pairs(numbers).some(([a, b]) => b === a + 1);
  const lines = found.map(([n, { input, groups }]) => {
    const level = groups.heading?.trim() ?? "";
    let [kind, words] = [level ? "heading" : "plain", input.slice(level.length)];
    if (groups.step || (groups.number && counts)) {
      [kind, words] = [level || groups.step ? "section" : "number", groups.text];
    } else if (groups.bullet && !level) [kind, words] = ["bullet", groups.text];
    const indent = rows[n].replaceAll("\t", "    ").search(/\S/);
    return { kind, text: spaced(words), level, indent, afterGap: n > 0 && !rows[n - 1].trim() };
  });
  // A selection often begins past the first line's indent.
  const others = lines.slice(1).map(({ indent }) => indent);
  if (others.length) lines[0].indent = Math.max(lines[0].indent, Math.min(...others));
  return lines;
}

function blocksOf(lines, nests) {
  // Prose was wrapped if some sentence runs on from a long line, and ends on the next.
  const afterLong = pairs(lines).filter(([a, b]) => [...a.text].length >= 20 && runsOn(a, b));
  const isWrapped = afterLong.some(([, line]) => isSentence(line));
  const width = Math.max(0, ...lines.map(({ text }) => [...text].length));
  const hasParagraphs = pairs(lines).some(([last, line]) => line.afterGap && isSentence(last));

  function belongs(line, block) {
    const [head, last] = [block[0], block.at(-1)];
    if (isHeading(line) || (hasImage([line]) && hasImage(block))) return false;
    const isIndented = line.indent > head.indent + 1;
    if (head.kind === "section" || (isItem(head) && isIndented)) return true;
    if (isItem(line)) {
      const isDetail = nests && !isItem(head) && (isIndented || block.some(isLabel));
      return line.kind === "bullet" && (head.kind === "number" || isDetail);
    }
    if (isItem(last) && (!last.text || isLower(line) || line.text.search(IMAGE) === 0)) return true;
    if (line.afterGap || head.kind === "heading" || (isLower(head) && !isItem(head))) return false;
    if (runsOn(last, line)) return isWrapped || block.some(isItem);
    const wasFull = [...(last.text + line.text.split(" ")[0])].length >= 0.8 * width;
    const isOpen = hasParagraphs || !isSentence(last);
    return isWrapped && wasFull && isOpen && !isItem(head) && line.text[0] !== "—";
  }

  const blocks = [];
  for (const line of lines) {
    if (blocks.length && belongs(line, blocks.at(-1))) blocks.at(-1).push(line);
    else blocks.push([line]);
  }
  return blocks;
}

/** How many of the first blocks are a title: lines that are unlike the steps below them. */
function titleBlocks(blocks, hasHeading) {
  const items = blocks.filter(([head]) => isItem(head)).length;
  const names = leading(blocks, ([head, more]) => {
    const ends = items > 1 ? head.text.endsWith(".") : isSentence(head);
    return !more && head.kind === "plain" && !ends && !hasImage([head]);
  });
  const rest = blocks.slice(names);
  const differ = rest.length > 1 && (items >= Math.max(names, 2) || isSentence(rest[0].at(-1)));
  if (names && differ && (rest[0][0].afterGap || isLabel(blocks[names - 1][0]))) return names;
  if (!names || hasHeading) return 0;
  const isSetOff = blocks.length > 2 && blocks.findLastIndex(([head]) => head.afterGap) === 1;
  return Number((differ && items > 1) || isSetOff || isLabel(blocks[0][0]));
}

/** A heading, or a line that ends in a colon, begins the step below it. */
function labelled(blocks) {
  const steps = [];
  for (const block of blocks) {
    const waits = steps.length && isLabel(steps.at(-1).at(-1)) && !hasImage(steps.at(-1));
    if (waits && block[0].kind !== "heading") steps.at(-1).push(...block);
    else steps.push(block);
  }
  return steps;
}

function joined(block) {
  let { text } = block[0];
  for (const [last, line] of pairs(block)) {
    const isNew = isItem(line) || (isHeading(last) && !isLower(line));
    const isBare = /[^,;:]$/.test(last.text) && !isSentence(last);
    if (isNew && isBare && line.text.replace(IMAGE, "")) {
      text += last.kind === line.kind && last !== block[0] ? ";" : ":";
    }
    text += ` ${line.text}`;
  }
  return text.trim();
}
