package capture

import "bytes"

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
