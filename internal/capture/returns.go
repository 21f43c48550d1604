package capture

import (
	"bytes"
	"regexp"
	"sync"
	"unicode"
)

// returns tells lines that end in CR alone, as in a file from an old Mac, from the frames of a progress
// meter. It starts afresh at each LF.
//
// A meter starts with CR, erases, pads with spaces, shows a percentage or repeats its words. Until it is
// known which of the two the pieces are, those that a CR has replaced are held.
type returns struct {
	isMeter bool
	// signs counts the pieces that could not have been the next frame of a meter.
	signs int
	// held has each piece with a newline, and last is where the latest starts.
	held []byte
	last int
}

const (
	// signsOfText is more than one, since a status line may well change its words once.
	signsOfText = 2
	// maxHeld is how much may pass without those signs before it counts as a meter.
	maxHeld = 32 << 10
	// sampleSize is how much of a piece is compared.
	sampleSize = 200
)

func (r *returns) reset() { *r = returns{held: r.held[:0]} }

// replace takes a piece that ended in CR, as the next one begins. It returns the lines that turn out to be
// text, which are valid until the next call.
func (r *returns) replace(piece []byte) (lines []byte) {
	undecided := r.signs < signsOfText
	if r.isMeter || undecided && (len(piece) == 0 || len(r.held)+len(piece) > maxHeld) {
		r.isMeter = true
		return nil
	}
	if undecided && r.isSign(piece) {
		r.signs++
	}
	r.last, r.held = len(r.held), append(append(r.held, piece...), '\n')
	if r.signs < signsOfText {
		return nil
	}
	lines, r.held, r.last = r.held, r.held[:0], 0
	return lines
}

// finish returns the lines that are text if the output ends with piece, and a CR if returned. No LF has
// come, so one sign is enough. rest is the unfinished line.
func (r *returns) finish(piece []byte, returned bool) (lines, rest []byte) {
	switch {
	case r.isMeter || r.signs == 0 && (!returned || !r.isSign(piece)):
		return nil, piece
	case returned:
		return append(append(bytes.Clone(r.held), piece...), '\n'), nil
	}
	return r.held, piece
}

// isSign compares a piece with the one before it.
func (r *returns) isSign(piece []byte) bool {
	previous := bytes.TrimSuffix(r.held[r.last:], []byte{'\n'})
	if isRow(piece) && isRow(previous) {
		return true
	} else if looksLikeFrame(piece) || looksLikeFrame(previous) {
		return false
	}
	// A shorter frame that neither erases nor pads would leave litter on a screen.
	shorter := len(piece) < len(previous)
	before, now := words(previous), words(piece)
	if len(before) == 0 || len(now) == 0 {
		return shorter && bytes.ContainsAny(piece, ",;\t") // Rows of numbers.
	}
	return !bytes.Equal(before[0], now[0]) || shorter && !bytes.Equal(bytes.Join(before, nil), bytes.Join(now, nil))
}

// csvRow matches fields as a spreadsheet saves them: a separator with no space after it, which is not that of one
// number.
var csvRow = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\pL"?[,;]\S|[,;]"?\pL|^\S*[,;]\S*[,;]\S*$`)
})

func isRow(piece []byte) bool {
	return bytes.ContainsAny(piece, ",;") && csvRow().Match(piece[:min(len(piece), sampleSize)])
}

// looksLikeFrame lets a row with tabs have a percentage.
func looksLikeFrame(piece []byte) bool {
	return len(piece) == 0 || piece[len(piece)-1] == ' ' ||
		bytes.IndexByte(piece, '%') >= 0 && bytes.IndexByte(piece, '\t') < 0
}

// words returns the first runs of letters, without those that may be units.
func words(text []byte) (long [][]byte) {
	notLetter := func(r rune) bool { return !unicode.IsLetter(r) }
	for word := range bytes.FieldsFuncSeq(text[:min(len(text), sampleSize)], notLetter) {
		if len(word) > len("kB") && word[len(word)-1] != 'B' {
			long = append(long, word)
		}
	}
	return long
}
