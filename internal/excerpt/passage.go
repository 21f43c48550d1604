package excerpt

import (
	"bytes"
	"cmp"
	"slices"
)

// Passage is a stretch of a text that shows a failure, or lies next to one that does.
type Passage struct {
	// Offset and Line count the bytes and the newlines before Text.
	Offset int64
	Line   int64
	Text   []byte
	// MidLine means that Text starts inside a line.
	MidLine bool
	// Score ranks the passages of one text.
	Score float32
}

func (p Passage) end() int64 { return p.Offset + int64(len(p.Text)) }

func passageLength(text []byte) int {
	if len(text) <= passageSize {
		return len(text)
	}
	text = text[:min(len(text), 2*passageSize)]
	if n := bytes.IndexByte(text[passageSize:], '\n'); n >= 0 {
		return passageSize + n + 1
	}
	return breakPoint(text, passageSize)
}

// breakPoint returns where to end a piece of an overlong line: after its last space past least bytes.
func breakPoint(text []byte, least int) int {
	if n := bytes.LastIndexByte(text[least:], ' '); n >= 0 {
		return least + n + 1
	}
	return len(text) - UnfinishedRune(text)
}

func byOffset(a, b Passage) int { return cmp.Compare(a.Offset, b.Offset) }

// bestPassages returns the passages of the highest scores that fit in budget bytes, in their order.
func bestPassages(passages []Passage, budget int) []Passage {
	ranked := slices.Clone(passages)
	slices.SortStableFunc(ranked, func(a, b Passage) int { return cmp.Compare(b.Score, a.Score) })
	var kept []Passage
	for _, p := range ranked {
		if len(p.Text) <= budget {
			kept, budget = append(kept, p), budget-len(p.Text)
		}
	}
	slices.SortFunc(kept, byOffset)
	return kept
}
