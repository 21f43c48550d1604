package units

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// ParseSize reads "4096", "64k", "256KB" or "1MiB". Every unit is a power of 1024.
func ParseSize(text string) (int64, error) {
	number, unit, rest := nextTerm(strings.ToLower(strings.TrimSpace(text)))
	value, err := strconv.ParseFloat(number, 64)
	if err != nil || rest != "" {
		return 0, fmt.Errorf("size %q is not a number with an optional unit, such as 4096, 64k or 1MiB", text)
	}
	switch unit {
	case "", "b":
	case "k", "kb", "kib":
		value *= 1 << 10
	case "m", "mb", "mib":
		value *= 1 << 20
	case "g", "gb", "gib":
		value *= 1 << 30
	default:
		return 0, fmt.Errorf("size %q has the unknown unit %q; use k or M", text, unit)
	}
	return int64(min(value, 1<<62)), nil
}

// RoughSize writes a size to three digits or so, such as "640 KiB" or "1.5 GiB".
func RoughSize(bytes int64) string {
	size, unit := float64(bytes)/(1<<10), "KiB"
	for _, larger := range []string{"MiB", "GiB"} {
		if size >= 1<<10 {
			size, unit = size/(1<<10), larger
		}
	}
	if size >= 100 {
		size = math.Round(size)
	}
	return strconv.FormatFloat(math.Round(size*10)/10, 'f', -1, 64) + " " + unit
}
