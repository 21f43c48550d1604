//go:build unix

package gnu

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/timebox/timebox/internal/sys"
)

// parseInterval reads a C floating-point number with at most one of the suffixes s, m, h and d.
// Too large a value never fires, and too small a one fires at once.
func parseInterval(text string) (time.Duration, error) {
	const longest = 1 << 62
	number, nonzero, suffix := splitNumber(strings.TrimLeft(text, " \t\n\v\f\r"))
	value, err := strconv.ParseFloat(number, 64)
	unit := strings.Index("smhd", suffix)
	if err != nil && !errors.Is(err, strconv.ErrRange) ||
		len(suffix) > 1 || unit < 0 || nonzero && math.Signbit(value) {
		return 0, usageError("invalid time interval " + quote(text))
	}
	if !nonzero {
		return 0, nil
	}
	nanoseconds := value * []float64{1, 60, 3600, 86400}[unit] * 1e9
	return max(1, time.Duration(math.Ceil(min(nanoseconds, longest)))), nil
}

// splitNumber takes the longest prefix that strtod would, and rewrites it for strconv.
// nonzero tells an underflow from a zero.
func splitNumber(text string) (number string, nonzero bool, rest string) {
	before := func(rest string) string { return text[:len(text)-len(rest)] }
	unsigned := skipSign(text)
	for _, infinity := range []string{"infinity", "inf"} {
		if rest, ok := cutPrefixFold(unsigned, infinity); ok {
			return before(rest), true, rest
		}
	}
	digits, exponent, implied := "0123456789", "e", ""
	if rest, hex := cutPrefixFold(unsigned, "0x"); hex {
		digits, exponent, implied, unsigned = "0123456789abcdefABCDEF", "p", "p0", rest
	}
	rest = strings.TrimLeft(strings.TrimPrefix(strings.TrimLeft(unsigned, digits), "."), digits)
	nonzero = strings.ContainsAny(unsigned[:len(unsigned)-len(rest)], digits[1:])
	if power, ok := cutPrefixFold(rest, exponent); ok {
		if after := strings.TrimLeft(skipSign(power), "0123456789"); len(after) < len(skipSign(power)) {
			return before(after), nonzero, after
		}
	}
	return before(rest) + implied, nonzero, rest
}

func skipSign(text string) string {
	if len(text) > 0 && (text[0] == '+' || text[0] == '-') {
		return text[1:]
	}
	return text
}

func cutPrefixFold(text string, prefix string) (rest string, found bool) {
	if len(text) < len(prefix) || !strings.EqualFold(text[:len(prefix)], prefix) {
		return text, false
	}
	return text[len(prefix):], true
}

// parseSignal also takes a shell's exit status for a signal: 128+n, or ksh's 256+n.
func parseSignal(text string) (syscall.Signal, error) {
	name := text
	status, err := strconv.ParseUint(text, 10, 31)
	if err == nil && status >= 0xff {
		name = strconv.Itoa(int(status & 0xff))
	} else if err == nil {
		name = strconv.Itoa(int(status & 0x7f))
	}
	sig, ok := sys.ParseSignal(name)
	if !ok {
		return 0, usageError(quote(text) + ": invalid signal")
	}
	return syscall.Signal(sig), nil
}
