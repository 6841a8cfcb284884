// What a search means, on the page and in the SVG alike.
/* exported makeMatcher */

/**
 * Text is looked for as it is, and only what stands between slashes is a regular expression.
 * Neither minds the case, or blanks at the ends.
 * @param {string} typed
 * @returns {((name: string) => boolean) | null} null if the regular expression is not valid
 */
function makeMatcher(typed) {
    const text = typed.trim();
    const source = /^\/(.+)\/$/.exec(text)?.[1], lower = text.toLowerCase();
    if (!source) return (name) => name.toLowerCase().includes(lower);
    try {
        const expression = new RegExp(source, 'i');
        return (name) => expression.test(name);
    } catch {
        return null;
    }
}
