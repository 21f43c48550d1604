// Evaluated in the process, on top of whatever it is running. The text of an error's stack has been
// through the source maps of a test runner, which the debugger's own frames have not.
(() => {
  const limit = Error.stackTraceLimit;
  let stack;
  try {
    Error.stackTraceLimit = 64;
    stack = String(new Error().stack);
  } finally {
    Error.stackTraceLimit = limit;
  }

  // Node lists the handles of its own output too, though they keep nothing alive.
  const resources = process.getActiveResourcesInfo?.() ?? [];
  for (const stream of process._getActiveHandles()) {
    const index = resources.indexOf(stream.isTTY ? 'TTYWrap' : 'PipeWrap');
    if ((stream.fd === 1 || stream.fd === 2) && index >= 0) resources.splice(index, 1);
  }
  return {stack, resources: [...new Set(resources)]};
})()
//# sourceURL=timebox-probe
