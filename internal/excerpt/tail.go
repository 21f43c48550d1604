package excerpt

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
	if len(t.kept)+len(text) > max(cap(t.kept), min(t.Limit/4, long)) {
		t.kept = append(make([]byte, 0, 2*t.Limit), t.kept...)
	}
	t.kept = append(t.kept, text...)
}

// Bytes returns what is kept. It is valid until the next Add.
func (t *Tail) Bytes() []byte { return t.kept[max(0, len(t.kept)-t.Limit):] }

// Clone returns a Tail that shares nothing with t.
func (t *Tail) Clone() Tail { return Tail{Limit: t.Limit, kept: bytes.Clone(t.Bytes())} }

// Reset forgets what was added.
func (t *Tail) Reset() { t.kept = t.kept[:0] }
