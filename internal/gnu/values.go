package gnu

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/timebox/timebox/internal/signals"
	"github.com/timebox/timebox/internal/units"
)

// parseInterval reads a C floating-point number with at most one of the suffixes s, m, h and d.
// Too large a value never fires, and too small a one fires at once.
func parseInterval(text string) (time.Duration, error) {
	number, suffix := splitNumber(strings.TrimLeft(text, " \t\n\v\f\r"))
	value, err := strconv.ParseFloat(number, 64)
	mantissa, _, _ := strings.Cut(strings.ToLower(number), "p")
	if !strings.Contains(mantissa, "x") {
		mantissa, _, _ = strings.Cut(mantissa, "e")
	}
	nonzero := value != 0 || strings.ContainsAny(mantissa, "123456789abcdef")
	unit := strings.Index("smhd", suffix)
	if err != nil && !errors.Is(err, strconv.ErrRange) || len(suffix) > 1 || unit < 0 || nonzero && math.Signbit(value) {
		return 0, usageError("invalid time interval " + quote(text))
	}
	if !nonzero {
		return 0, nil
	}
	nanoseconds := value * []float64{1, 60, 3600, 86400}[unit] * 1e9
	return max(1, time.Duration(math.Ceil(min(nanoseconds, float64(units.Longest))))), nil
}

// splitNumber takes the longest prefix that strtod would, and rewrites it for strconv.
func splitNumber(text string) (number, rest string) {
	unsigned := text
	if strings.HasPrefix(text, "+") || strings.HasPrefix(text, "-") {
		unsigned = text[1:]
	}
	for _, infinity := range []string{"infinity", "inf"} {
		if hasPrefixFold(unsigned, infinity) {
			rest = unsigned[len(infinity):]
			return text[:len(text)-len(rest)], rest
		}
	}
	digits, exponent, hex := "0123456789", "e", hasPrefixFold(unsigned, "0x")
	if hex {
		digits, exponent, unsigned = "0123456789abcdefABCDEF", "p", unsigned[2:]
	}
	if rest = strings.TrimLeft(unsigned, digits); strings.HasPrefix(rest, ".") {
		rest = strings.TrimLeft(rest[1:], digits)
	}
	if hasPrefixFold(rest, exponent) {
		power := rest[1:]
		if strings.HasPrefix(power, "+") || strings.HasPrefix(power, "-") {
			power = power[1:]
		}
		if after := strings.TrimLeft(power, "0123456789"); len(after) < len(power) {
			return text[:len(text)-len(after)], after
		}
	}
	if number = text[:len(text)-len(rest)]; hex {
		number += "p0"
	}
	return number, rest
}

func hasPrefixFold(text, prefix string) bool {
	return len(text) >= len(prefix) && strings.EqualFold(text[:len(prefix)], prefix)
}

// parseSignal also takes a shell's exit status for a signal: 128+n, or ksh's 256+n.
func parseSignal(text string) (syscall.Signal, error) {
	name := text
	if status, err := strconv.ParseUint(text, 10, 31); err == nil && status >= 0xff {
		name = strconv.Itoa(int(status & 0xff))
	} else if err == nil {
		name = strconv.Itoa(int(status & 0x7f))
	}
	sig, ok := signals.Parse(name)
	if !ok {
		return 0, usageError(quote(text) + ": invalid signal")
	}
	return sig, nil
}
