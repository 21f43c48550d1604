/** Linux reads no more of a first line than this. */
const linuxShebangLimit = 256;

/**
 * Returns the script with a shebang that the system obeys and npm does not see.
 *
 * On Windows npm writes shims that call the interpreter of a shebang, and there is no /bin/sh. Its pattern does not
 * match across U+2028, so its shim calls the file itself, for which cmd takes the batch file of the same name.
 * Linux never reads as far as that character. macOS stops at the "#", which it needs within 512 bytes.
 *
 * @param {string} script
 */
export const withShebangHiddenFromNpm = (script) => script.replace(/^.*/, (shebang) => `${shebang.padEnd(linuxShebangLimit)}#\u2028//`);
