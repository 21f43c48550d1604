// Relays what timebox prints to the log, no faster than the runner reads it.
import { createInterface } from "node:readline";
import { stripVTControlCharacters } from "node:util";
import { logEvents, logLine, unfinishedLine, unreadBytes } from "./log.mjs";
import { MaskFilter } from "./masks.mjs";

/** @import { Readable } from "node:stream" */
/** @import { Secrets } from "./secrets.mjs" */

/** How much of the log may wait for the runner before the command has to. */
const backlog = 4 << 20;
/** The same once the run is being ended. timebox then drops what is not taken from it at once. */
const finalBacklog = 32 << 20;

const heartbeat = /^(?<clock>\[ *\d+s\] (?:attempt \d+\/\d+: )?)(?<rest>.*)/s;
const heartbeatStatus = /^(?:.* \| )?((?:silent \d+s|waiting for |waiting \S+ to retry after |no output yet$).*)/s;

export class Relay {
  /**
   * What timebox said on stderr, heartbeats aside. It belongs after the last of the output, whose masks apply to it.
   * @type {string[]}
   */
  lastWords = [];
  #stdout;
  #secrets;
  #room = backlog;

  /**
   * @param {{ stdout: Readable, stderr: Readable }} timebox
   * @param {Secrets} secrets
   */
  constructor({ stdout, stderr }, secrets) {
    this.#stdout = stdout;
    this.#secrets = secrets;
    const filter = new MaskFilter(secrets);
    stdout.on("data", (chunk) => {
      filter.write(chunk);
      this.#regulate();
    });
    stdout.on("end", () => filter.end());
    logEvents.on("read", () => this.#regulate());
    createInterface(stderr).on("line", (line) => {
      const beat = heartbeat.exec(line)?.groups;
      if (beat) this.#beat(beat.clock, beat.rest);
      else this.lastWords.push(line);
    });
  }

  /** Makes room for what timebox still holds, as the run is being ended. */
  hurry() {
    this.#room = Math.max(this.#room, finalBacklog);
    this.#regulate();
  }

  /** Takes all that is left, once timebox has exited and no more can come. */
  drain() {
    this.#room = Infinity;
    this.#regulate();
  }

  #regulate() {
    if (unreadBytes() > this.#room) this.#stdout.pause();
    else this.#stdout.resume();
  }

  /**
   * Logs a heartbeat without the line that it quotes. The log has that line already, and the quote may come ahead of
   * its mask, or be cut so that no mask fits.
   * @param {string} clock
   * @param {string} rest
   */
  #beat(clock, rest) {
    if (this.#stdout.isPaused() || this.#mayBeInSecret()) return;
    logLine(clock + this.#secrets.hide(heartbeatStatus.exec(rest)?.[1] ?? "silent"));
  }

  /** A heartbeat ends the command's unfinished line, and the runner would miss a secret that lay across the break. */
  #mayBeInSecret() {
    const line = stripVTControlCharacters(unfinishedLine());
    const endsInWord = /[^\s.]\.?$/.test(line);
    return endsInWord || this.#secrets.mayBeginIn(line);
  }
}
