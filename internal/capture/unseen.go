package capture

import (
	"bytes"
	"unicode"
)

// Unseen says why a filter could not see a stream's text.
type Unseen uint8

// The reasons.
const (
	// AllSeen means that nothing is known to be amiss.
	AllSeen Unseen = iota
	// UTF16 means that the stream starts like UTF-16, in which patterns find nothing.
	UTF16
	// CRLineEnds means that lines ended in CR alone, so that each was dropped as redrawn by the next.
	CRLineEnds
)

// openingSize is how much of a stream's start tells its encoding.
const openingSize = 64

func looksLikeUTF16(opening []byte) bool {
	if bytes.HasPrefix(opening, []byte{0xff, 0xfe}) || bytes.HasPrefix(opening, []byte{0xfe, 0xff}) {
		return true
	}
	var zeros [2]int
	for i, b := range opening {
		if b == 0 {
			zeros[i%2]++
		}
	}
	most := max(zeros[0], zeros[1])
	return min(zeros[0], zeros[1]) == 0 && most >= 3 && 3*most >= len(opening)
}

// redraws tells lines that end in CR from the frames of a progress bar. A bar starts with CR, erases,
// pads with spaces, shows a percentage, or repeats its words; lines of text do none of that.
type redraws struct {
	// isBar and previous are about the current line.
	isBar    bool
	previous []byte
	lostText bool
}

// sampleSize is how much of a frame is compared.
const sampleSize = 200

func (r *redraws) newLine() { r.isBar, r.previous = false, r.previous[:0] }

// dropped takes text that ended in CR and is being replaced.
func (r *redraws) dropped(frame []byte) {
	r.isBar = r.isBar || isBarFrame(frame)
	r.lostText = r.wouldLose(frame)
	r.previous = append(r.previous[:0], frame[:min(len(frame), sampleSize)]...)
}

// wouldLose reports whether text is lost if frame is followed by CR and no LF.
func (r *redraws) wouldLose(frame []byte) bool {
	if r.lostText || r.isBar || isBarFrame(frame) {
		return r.lostText
	}
	frame = frame[:min(len(frame), sampleSize)]
	before, now := words(r.previous), words(frame)
	if len(before) == 0 || len(now) == 0 {
		return false
	}
	// A shorter frame that neither erases nor pads would leave litter on a screen.
	return !bytes.Equal(before[0], now[0]) || len(frame) < len(r.previous) && !bytes.Equal(bytes.Join(before, nil), bytes.Join(now, nil))
}

func isBarFrame(frame []byte) bool {
	return len(frame) == 0 || frame[len(frame)-1] == ' ' || bytes.IndexByte(frame, '%') >= 0
}

// words returns the runs of letters, without those short enough to be units.
func words(text []byte) (long [][]byte) {
	for word := range bytes.FieldsFuncSeq(text, func(r rune) bool { return !unicode.IsLetter(r) }) {
		if len(word) > len("kB") && word[len(word)-1] != 'B' {
			long = append(long, word)
		}
	}
	return long
}
