/** Rewrites the server's error messages, which name fields and methods, in the terms that the page shows. */
import { ServerError } from '../net/connection.js';
import { peekDocument } from './document.js';
import { getSchema } from './view.js';

/** @type {Record<string, string>} */
const ITEM_NOUNS = { areas: 'area', windows: 'window', scenarios: 'proposal' };

/** @type {(match: string, list: string, index: string, additionIndex?: string) => string} */
function describeStudyItem(_, list, index, additionIndex) {
    const item = peekDocument().study?.[list]?.[index];
    return `the ${ITEM_NOUNS[list]} “${(item?.add?.[additionIndex ?? ''] ?? item)?.name ?? Number(index) + 1}”`;
}

/** @type {[RegExp, (match: string, ...groups: string[]) => string][]} */
const REWRITES = [
    [/^.*no scene named "(.*)".*$/, (_, name) => `This server has no scene named “${name}”.`],
    [/set period\.min_elevation in the view, or give --min-elevation/, () => 'set “Lowest sun” under Test.'],
    [/[;,] [^;]* --[a-z][^;]*/, () => ''],
    [/^in compare\.with: /, () => 'on side B, '],
    [/[;,] [^;,]*\b(scene|saved|study|weather)\.(list|objects|standards)\b[^;]*/, () => ''],
    [
        /\b(?:study\.)?(areas|windows|scenarios)\[(\d+)\](?:\.add\[(\d+)\])?(?:\.\w+|\[\d+\])*/g,
        describeStudyItem,
    ],
    [
        /\blayers\.(.+?)\.(visible|position|turn|scale|scene|unit|up)\b/g,
        (_, name, field) => `the ${field} of “${name}”`,
    ],
    [
        /\b([a-z]+)\.([a-z_]+)\b/g,
        (match, group, field) =>
            getSchema(group, field).title ? `“${getSchema(group, field).title}”` : match,
    ],
    [/an array of three numbers/g, () => 'three numbers'],
    [/(, | )or null\b/g, () => ''],
    [/\ban integer\b/g, () => 'a whole number'],
    // A leading file name keeps its letter case.
    [/^[a-z](?=[a-z]* )/, (letter) => letter.toUpperCase()],
];

/** @param {unknown} error */
export function describeError(error) {
    const { message } = /** @type {Error} */ (error);
    if (!(error instanceof ServerError)) return message;
    return REWRITES.reduce((text, [pattern, replacer]) => text.replace(pattern, replacer), message);
}
