package native

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/stack/native/debuginfo"
)

// nameSites fills in the symbols and frames of all sites, reading each object once.
func (p *program) nameSites() {
	byObject := map[*object][]uint64{}
	for _, address := range slices.Sorted(maps.Keys(p.sites)) {
		o := p.sites[address].object
		byObject[o] = append(byObject[o], address-o.bias)
	}
	for o, addresses := range byObject {
		for i, symbol := range o.symbols(addresses) {
			p.sites[addresses[i]+o.bias].symbol = readable(symbol)
		}
	}
	for s, calls := range p.lookUpLines(byObject) {
		for i, c := range calls {
			name := readable(c.Name)
			// DWARF leaves the namespace out of a function that has no linkage.
			if i == len(calls)-1 && s.symbol != "" {
				name = s.symbol
			}
			s.frames = append(s.frames, stack.Frame{Function: name, File: c.File, Line: c.Line, Own: p.isOwn(c.File)})
		}
	}
	p.disownForeignHeaders()
}

// lookUpLines takes at most three quarters of the time left, so that function names can still be reported.
// If that is too little it gives no lines at all: with some missing, a caller's line could pass for the location.
func (p *program) lookUpLines(byObject map[*object][]uint64) map[*site][]debuginfo.Call {
	ctx := p.ctx
	deadline, limited := ctx.Deadline()
	if limited {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Until(deadline)*3/4)
		defer cancel()
	}
	lines := map[*site][]debuginfo.Call{}
	for o, addresses := range byObject {
		if !debuginfo.Present(o.file) || isSystemObject(o.path) && o.path != p.target.Executable() {
			continue
		}
		found, err := debuginfo.Lookup(ctx, o.file, o.image, addresses)
		if err != nil {
			return nil
		}
		for address, calls := range found {
			lines[p.sites[address+o.bias]] = calls
		}
	}
	return lines
}

// framesOf leaves out the calls of which nothing is known but an address. Of a call that may stand on
// several lines it gives only the function. If one of those is the user's, it stops there, so that no caller's line
// passes for the location.
func framesOf(calls []call) []stack.Frame {
	var frames []stack.Frame
	for _, c := range calls {
		oneFunction := !slices.ContainsFunc(c.candidates, func(s *site) bool { return s.symbol != c.site.symbol })
		oneLine := !slices.ContainsFunc(c.candidates, func(s *site) bool {
			return !slices.Equal(s.frames, c.site.frames)
		})
		switch {
		case !oneFunction || !oneLine:
			if oneFunction && c.site.symbol != "" {
				frames = append(frames, stack.Frame{Function: c.site.symbol})
			}
			if slices.ContainsFunc(c.candidates, func(s *site) bool { return stack.HasOwn(s.frames) }) {
				return frames
			}
		case c.site.frames != nil:
			frames = append(frames, c.site.frames...)
		case c.site.symbol != "":
			frames = append(frames, stack.Frame{Function: c.site.symbol})
		case c.entered != nil && c.entered.symbol != "":
			// A stripped libc exports pthread_join, but not the function to which that jumps.
			frames = append(frames, stack.Frame{Function: c.entered.symbol})
		}
	}
	return frames
}

func isSystemObject(file string) bool {
	return stack.HasPrefix(file, "/usr/lib", "/usr/bin/", "/usr/sbin/", "/lib/", "/lib64/", "/bin/", "/sbin/", "[") ||
		isRustToolchain(file)
}

// isRustToolchain knows cargo and rustc, which are released with their symbols.
func isRustToolchain(file string) bool { return strings.Contains(file, "rustup/toolchains/") }
