name: timebox
description: Run a command under a time limit, with retries, and say where it hung or why it failed.
branding: {icon: clock, color: orange}

inputs:
  run:
    description: Shell text, for bash with -e and -o pipefail.
    required: true
  working-directory:
    description: The folder to run it in.
  timeout:
    description: The limit on the command, waits and retries included. A bare number is seconds, and 0 is no limit.
    default: 10m
  connect-timeout:
    description: End it once it has done nothing for this long but wait for a TCP handshake or a DNS answer.
  idle-timeout:
    description: End it once it has printed nothing for this long.
  stall-timeout:
    description: End it once it has shown no output, CPU work or traffic for this long. Not on Windows.
  max-memory:
    description: End it once its processes hold more than this, such as 2G.
  kill-after:
    description: The grace between the first signal and KILL.
  retries:
    description: How many more attempts may follow the first.
  retry-delay:
    description: The first pause between attempts. It doubles up to 30s.
  retry-on:
    description: What calls for a retry, separated by commas. Each is failure, timeout, connect or an exit status such as 75.
  attempt-timeout:
    description: The limit on each attempt.
  wait-for:
    description: Services that must be up first, one HOST:PORT or URL on each line.
  leftovers:
    description: Whether to keep or kill the processes that outlive the command.
  stacks:
    description: How the line of a hang is looked for, one of off, safe and all.
  version:
    description: The release of timebox to download, such as 0.3.0. The default is the Action's own.
  binary:
    description: A timebox that is there already, as a path or a name on PATH. Nothing is then downloaded or built.

outputs:
  ok:
    description: true if the command succeeded, and otherwise false.
  partial:
    description: true if it started but did not exit by itself.
  exit-code:
    description: timebox's exit code, which is the command's own, or 124 at a limit.
  error-code:
    description: Such as TIMEOUT or COMMAND_FAILED. Empty on success.
  message:
    description: What went wrong, in one line.
  diagnosis:
    description: The kind of hang, if one was found.
  location:
    description: The file and line of a hang, if they were found.
  attempts:
    description: How many times the command was started.
  duration-ms:
    description: How long it all took.
  output:
    description: The last attempt's stdout and stderr together, cleaned, cut to fit and without what the command masked.
  envelope-file:
    description: The path of the whole envelope, as JSON.

runs:
  using: node24
  main: packaging/action/main.mjs
