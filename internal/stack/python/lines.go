package python

// lineAt is the line of the instruction at an offset in bytes, or 0 if it has none. The formats are
// described in CPython's Objects/lnotab_notes.txt and InternalDocs/code_objects.md.
func lineAt(minor int, table []byte, firstLine, offset int) int {
	var line int
	switch {
	case offset < 0:
		line = firstLine
	case minor >= 11:
		line = lineFromLocations(table, firstLine, offset)
	case minor == 10:
		line = lineFromRanges(table, firstLine, offset)
	default:
		line = lineFromSteps(table, firstLine, offset)
	}
	return max(line, 0)
}

func lineFromSteps(table []byte, line, offset int) int {
	for start := 0; len(table) >= 2; table = table[2:] {
		start += int(table[0])
		if start > offset {
			break
		}
		line += int(int8(table[1]))
	}
	return line
}

func lineFromRanges(table []byte, line, offset int) int {
	const noLine = -128
	for end := 0; len(table) >= 2; table = table[2:] {
		end += int(table[0])
		step := int(int8(table[1]))
		if step != noLine {
			line += step
		}
		if end > offset {
			if step == noLine {
				return 0
			}
			return line
		}
	}
	return 0
}

func lineFromLocations(table []byte, line, offset int) int {
	const startsEntry = 0x80
	const sameLine, twoLinesOn, noColumns, long, noLine = 10, 12, 13, 14, 15
	end := 0
	for i, head := range table {
		if head&startsEntry == 0 {
			continue
		}
		form := int(head >> 3 & 15)
		switch {
		case form == noColumns || form == long:
			line += signedVarint(table[i+1:])
		case sameLine <= form && form <= twoLinesOn:
			line += form - sameLine
		}
		end += (int(head&7) + 1) * 2
		if end > offset {
			if form == noLine {
				return 0
			}
			return line
		}
	}
	return 0
}

// signedVarint has six bits in each byte, and the sign in the lowest bit.
func signedVarint(raw []byte) int {
	const more, longest = 0x40, 6
	value := 0
	for i, b := range raw[:min(len(raw), longest)] {
		value |= int(b&(more-1)) << (6 * i)
		if b&more == 0 {
			break
		}
	}
	if value&1 != 0 {
		return -(value >> 1)
	}
	return value >> 1
}
