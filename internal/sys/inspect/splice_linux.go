//go:build !standin

package inspect

import "slices"

// splice decodes a call that moves data from one descriptor to another, and may be waiting for either.
// One of them is a pipe. Asking that how full it is could block, since the call may hold the pipe's lock.
func (c *call) splice(from, to uint64) {
	in, out := c.process.File(int(int32(from))), c.process.File(int(int32(to)))
	if in == nil || out == nil {
		return
	}
	markKind(c.process.PID, in)
	markKind(c.process.PID, out)
	switch spliceWait(c.process, in, out, readFile(threadDir(c.process.PID, c.thread.ID)+"wchan")) {
	case in:
		c.onDescriptor(CallRead, from)
	case out:
		c.onDescriptor(CallWrite, to)
	}
}

// spliceWait returns the file that is waited for, or nil if nothing shows which. channel is the thread's wchan.
func spliceWait(p *Process, in, out *File, channel string) *File {
	// Before Linux 5.9, both of a pipe's waits are called pipe_wait.
	elsewhere := !slices.Contains([]string{"", "0", "pipe_wait"}, channel)
	// A program passes data through a pipe of its own only when that is ready.
	isReady := func(f *File) bool { return f.Kind == FileRegular || f.Path == "/dev/null" || p.HasBothEnds(f) }
	switch {
	case channel == "pipe_wait_readable":
		return in
	case channel == "pipe_wait_writable", isReady(in) && !isReady(out):
		return out
	case isReady(out) && !isReady(in), elsewhere && in.Kind != FilePipe:
		return in
	case elsewhere && out.Kind != FilePipe:
		return out
	}
	return nil
}
