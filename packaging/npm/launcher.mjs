// A package has one "bin" file for all platforms. This makes one that suits each program that reads it.

/** Linux reads no more of a first line than this. */
const linuxShebangLimit = 256;

/**
 * Returns the shell script with a first line that its readers take in different ways.
 *
 * - Linux sees only "#!/bin/sh" and spaces. So does macOS, which stops at the next "#" and needs that within 512 bytes.
 * - To sh, the line is a comment.
 * - On Windows, package managers write shims that call the interpreter of a shebang, and there is no /bin/sh. Their
 *   patterns do not match across U+2028, so they call the file itself, for which cmd takes timebox.cmd beside it.
 * - Yarn 2 and later give every script to Node. There U+2028 ends the shebang, and the shell text is a comment.
 *
 * @param {string} script must have no asterisk followed by a slash, which would end that comment
 */
export function launcherFrom(script) {
  const [shebang, ...body] = script.split("\n");
  return `${shebang.padEnd(linuxShebangLimit)}#\u2028require("./timebox.cjs"); /*\n${body.join("\n")}# */\n`;
}
