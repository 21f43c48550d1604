package capture

import "bytes"

// Tail keeps the last Limit bytes that were added.
type Tail struct {
	Limit int
	kept  []byte
}

// Add appends text, forgetting what falls out of the limit.
func (t *Tail) Add(text []byte) {
	switch {
	case len(text) >= t.Limit:
		t.kept, text = t.kept[:0], text[len(text)-t.Limit:]
	case len(t.kept)+len(text) > 2*t.Limit:
		t.kept = append(t.kept[:0], t.kept[len(t.kept)+len(text)-t.Limit:]...)
	}
	if len(t.kept)+len(text) > max(cap(t.kept), t.Limit/4) {
		t.kept = append(make([]byte, 0, 2*t.Limit), t.kept...)
	}
	t.kept = append(t.kept, text...)
}

// Bytes returns what is kept. It is valid until the next Add.
func (t *Tail) Bytes() []byte { return t.kept[max(0, len(t.kept)-t.Limit):] }

// Excerpt is the beginning and the end of a text, with a count of what lay between them.
type Excerpt struct {
	Head []byte `json:"head,omitempty"`
	Tail []byte `json:"tail,omitempty"`
	// GapBytes is 0 when Head and Tail together are the whole text.
	GapBytes int64 `json:"gap_bytes,omitempty"`
	// GapLines counts the newlines in the gap.
	GapLines int64 `json:"gap_lines,omitempty"`
	// GapOpen means that GapBytes is only a lower bound.
	GapOpen bool `json:"gap_open,omitempty"`
}

// Size is the length of the whole text.
func (e Excerpt) Size() int64 { return int64(len(e.Head)+len(e.Tail)) + e.GapBytes }

// window builds an Excerpt of a stream in bounded memory.
type window struct {
	headLimit    int
	head         []byte
	tail         Tail
	bytes, lines int64
}

func (w *window) add(text []byte) {
	w.bytes += int64(len(text))
	w.lines += newlines(text)
	toHead := min(len(text), w.headLimit-len(w.head))
	w.head = append(w.head, text[:toHead]...)
	w.tail.Add(text[toHead:])
}

// excerpt returns a copy of what is kept, with more text after it.
func (w *window) excerpt(more []byte) Excerpt {
	tail := w.tail.Bytes()
	return Excerpt{
		Head:     bytes.Clone(w.head),
		Tail:     append(bytes.Clone(tail), more...),
		GapBytes: w.bytes - int64(len(w.head)+len(tail)),
		GapLines: w.lines - newlines(w.head) - newlines(tail),
	}
}

func newlines(text []byte) int64 { return int64(bytes.Count(text, []byte{'\n'})) }

// lastLines reduces an excerpt to the last n lines of its text.
func (e Excerpt) lastLines(n int64) Excerpt {
	if e.GapBytes == 0 {
		e.Head, e.Tail = nil, append(e.Head, e.Tail...)
	}
	// The wanted lines start after this many newlines, counted from the end.
	if bytes.HasSuffix(e.Tail, []byte{'\n'}) {
		n++
	}
	inTail := newlines(e.Tail)
	switch {
	case n <= inTail:
		return Excerpt{Tail: fromNewline(e.Tail, n)}
	case n <= inTail+e.GapLines:
		lines := n - inTail - 1
		return Excerpt{Tail: e.Tail, GapBytes: max(1, lines), GapLines: lines, GapOpen: true}
	}
	e.Head = fromNewline(e.Head, n-inTail-e.GapLines)
	return e
}

// fromNewline returns what follows the nth newline from the end, or all of text if it has fewer.
func fromNewline(text []byte, n int64) []byte {
	start := len(text)
	for ; n > 0; n-- {
		if start = bytes.LastIndexByte(text[:start], '\n'); start < 0 {
			return text
		}
	}
	return text[start+1:]
}

// Trim returns the excerpt with at most room bytes at each end.
func (e Excerpt) Trim(room int) Excerpt {
	head, tail := e.Head, e.Tail
	if e.GapBytes == 0 {
		whole := e.joined()
		head, tail = whole[:min(room, len(whole))], whole[min(room, len(whole)):]
	}
	head, tail = head[:min(room, len(head))], tail[max(0, len(tail)-room):]
	return Excerpt{
		Head: head, Tail: tail, GapOpen: e.GapOpen, GapBytes: e.Size() - int64(len(head)+len(tail)),
		GapLines: e.GapLines + newlines(e.Head) + newlines(e.Tail) - newlines(head) - newlines(tail),
	}
}
