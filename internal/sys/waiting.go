package sys

import "sync"

// Waiting is held by whoever waits for a child or a traced thread, since one such wait can take
// another's news. While it is held no child is reaped, so no child's pid is reused.
var Waiting sync.Mutex
