package demangle

import (
	"strconv"
	"strings"
)

// isOldRust knows Rust's first scheme, which is that of C++ with a hash as the last part.
func isOldRust(parts []string) bool {
	if len(parts) < 2 {
		return false
	}
	hash, marked := strings.CutPrefix(parts[len(parts)-1], "h")
	return marked && len(hash) == 16 && strings.Trim(hash, "0123456789abcdef") == ""
}

func oldRustName(parts []string) string {
	name := strings.ReplaceAll("::"+strings.Join(parts[:len(parts)-1], "::"), "::_$", "::$")
	return strings.NewReplacer(
		"..", "::", "$LT$", "<", "$GT$", ">", "$LP$", "(", "$RP$", ")", "$C$", ",", "$RF$", "&", "$BP$", "*", "$SP$", "@",
		"$u20$", " ", "$u21$", "!", "$u22$", `"`, "$u27$", "'", "$u2b$", "+", "$u3b$", ";", "$u3d$", "=", "$u5b$", "[", "$u5d$", "]", "$u7b$", "{", "$u7d$", "}",
	).Replace(name[2:])
}

// rustPath follows the scheme v0, as the rustc book describes it.
func (s *scanner) rustPath() string {
	defer s.descend()()
	switch tag := s.next(); tag {
	case 'C':
		s.tagged("s")
		return s.identifier()
	case 'N':
		namespace, parent := s.next(), s.rustPath()
		return parent + s.nestedName(namespace)
	case 'M', 'X', 'Y':
		if tag != 'Y' {
			s.tagged("s")
			s.rustPath() // Where the impl block is.
		}
		self := s.rustType()
		if tag != 'M' {
			self += " as " + s.rustPath()
		}
		return s.bounded("<" + self + ">")
	case 'I':
		generic := s.rustPath()
		for s.until("E") {
			s.skipArgument()
		}
		return generic
	case 'B':
		return s.backReference(s.rustPath)
	}
	s.failed = true
	return ""
}

func (s *scanner) nestedName(namespace byte) string {
	number, name := s.tagged("s"), s.identifier()
	switch {
	case namespace >= 'a' && name == "":
		return ""
	case namespace >= 'a':
		return "::" + name
	case name != "":
		name = ":" + name
	}
	kind := pick(namespace == 'C', "closure", pick(namespace == 'S', "shim", string(namespace)))
	return "::{" + kind + name + "#" + strconv.Itoa(number) + "}"
}

// identifier leaves one that is not ASCII in Punycode.
func (s *scanner) identifier() string {
	s.take("u")
	length := s.decimal()
	s.take("_")
	return s.letters(length)
}

// tagged reads a number that may be absent, and is then 0.
func (s *scanner) tagged(tag string) int {
	if !s.take(tag) {
		return 0
	}
	return s.base62() + 1
}

func (s *scanner) base62() (n int) {
	const digits = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	if s.take("_") {
		return 0
	}
	for s.until("_") {
		n = 62*n + strings.IndexByte(digits, s.next())
	}
	return n + 1
}

func (s *scanner) backReference(read func() string) string {
	target := s.base62()
	resume := s.at
	if target < 0 || target >= resume {
		s.failed = true
		return ""
	}
	s.at = target
	name := read()
	s.at = resume
	return name
}

// bounded keeps references from multiplying a name's length.
func (s *scanner) bounded(name string) string {
	if len(name) > longestSymbol {
		s.failed = true
		return ""
	}
	return name
}

func (s *scanner) skipArgument() {
	switch {
	case s.take("L"):
		s.base62()
	case s.take("K"):
		s.skipConstant()
	default:
		s.rustType()
	}
}

func (s *scanner) skipConstant() {
	if !s.take("p") {
		s.skipPast("_")
	}
}

// basicTypes are in the order of the letters that stand for them.
const basicTypes = "i8 bool char f64 str f32 ? u8 isize usize ? i32 u32 i128 u128 _ ? ? i16 u16 () ... ? i64 u64 !"

func (s *scanner) rustType() string {
	defer s.descend()()
	tag := s.next()
	switch tag {
	case 'R', 'Q':
		s.tagged("L")
		return pick(tag == 'R', "&", "&mut ") + s.rustType()
	case 'P', 'O':
		return pick(tag == 'P', "*const ", "*mut ") + s.rustType()
	case 'S':
		return "[" + s.rustType() + "]"
	case 'A':
		element := s.rustType()
		s.skipConstant()
		return "[" + element + "; _]"
	case 'T':
		return "(" + s.rustTypes() + ")"
	case 'F':
		return s.functionType()
	case 'D':
		return s.traitObject()
	case 'B':
		return s.backReference(s.rustType)
	}
	if 'a' <= tag && tag <= 'z' {
		return strings.Fields(basicTypes)[tag-'a']
	}
	s.at--
	return s.rustPath()
}

func pick(first bool, a, b string) string {
	if first {
		return a
	}
	return b
}

func (s *scanner) rustTypes() (list string) {
	for s.until("E") {
		list = s.bounded(list + pick(list == "", "", ", ") + s.rustType())
	}
	return list
}

func (s *scanner) functionType() string {
	s.tagged("G")
	s.take("U")
	if s.take("K") && !s.take("C") {
		s.identifier() // Its ABI.
	}
	parameters := s.rustTypes()
	s.rustType()
	return "fn(" + parameters + ")"
}

func (s *scanner) traitObject() string {
	s.tagged("G")
	var traits string
	for s.until("E") {
		traits = s.bounded(traits + pick(traits == "", "", " + ") + s.rustPath())
		for s.take("p") {
			s.identifier()
			s.rustType()
		}
	}
	s.tagged("L")
	return "dyn " + traits
}
