package demangle

import (
	"strconv"
	"strings"
)

// This file follows the Itanium C++ ABI. A function's own name never refers back to an earlier type,
// so types are only passed over.

func (s *scanner) cppName() string {
	defer s.descend()()
	if s.take("Z") {
		return s.localName()
	}
	var parts []string
	if !s.take("N") {
		if s.take("St") {
			parts = []string{"std"}
		}
		return strings.Join(s.addPart(parts), "::")
	}
	for s.take("r") || s.take("V") || s.take("K") || s.take("R") || s.take("O") {
		continue // These qualify the object.
	}
	for s.until("E") {
		parts = s.addPart(parts)
	}
	if isOldRust(parts) {
		return oldRustName(parts)
	}
	return strings.Join(parts, "::")
}

// localName is that of something inside a function, such as a lambda.
func (s *scanner) localName() string {
	function := s.cppName()
	s.skipToEnd()
	return function + "::" + s.cppName()
}

func (s *scanner) addPart(parts []string) []string {
	s.take("L") // It has internal linkage.
	part := s.part(parts)
	for s.take("B") {
		s.letters(s.decimal()) // A tag of the ABI.
	}
	if s.take("I") {
		s.skipToEnd()
	}
	s.take("M") // What follows is inside the initialiser of this member.
	return append(parts, part)
}

func (s *scanner) part(before []string) string {
	switch first := s.peek(); {
	case isDigit(first):
		name := s.letters(s.decimal())
		if strings.HasPrefix(name, "_GLOBAL__N") {
			return "(anonymous namespace)"
		}
		return name
	case s.take("Ul"):
		s.skipToEnd()
		return "{lambda#" + s.ordinal() + "}"
	case s.take("Ut"):
		return "{unnamed type#" + s.ordinal() + "}"
	case (first == 'C' || first == 'D') && len(before) > 0:
		s.failed = !isDigit((s.letters(2) + "  ")[1])
		class := before[len(before)-1]
		class = class[strings.LastIndexByte(class, ':')+1:]
		if first == 'D' {
			return "~" + class
		}
		return class
	}
	_, rest, known := strings.Cut(abbreviations, " "+s.letters(2)+"=")
	s.failed = s.failed || !known
	name, _, _ := strings.Cut(rest, " ")
	if !strings.HasPrefix(name, "std") {
		return "operator" + strings.ReplaceAll(name, "_", " ")
	}
	return name
}

// abbreviations has the codes for parts of the standard library, and for operators.
const abbreviations = " St=std Sa=std::allocator Sb=std::basic_string Ss=std::basic_string Si=std::basic_istream So=std::basic_ostream" +
	" Sd=std::basic_iostream nw=_new na=_new[] dl=_delete da=_delete[] aw=_co_await ps=+ ng=- ad=& de=* co=~ pl=+ mi=- ml=* dv=/ rm=%" +
	" an=& or=| eo=^ aS== pL=+= mI=-= mL=*= dV=/= rM=%= aN=&= oR=|= eO=^= ls=<< rs=>> lS=<<= rS=>>= eq=== ne=!= lt=< gt=> le=<= ge=>=" +
	" ss=<=> nt=! aa=&& oo=|| pp=++ mm=-- cm=, pm=->* pt=-> cl=() ix=[]"

func (s *scanner) ordinal() string {
	n := 1
	if isDigit(s.peek()) {
		n = s.decimal() + 2
	}
	s.skipPast("_")
	return strconv.Itoa(n)
}

// skipToEnd passes over types and template arguments, up to the E that closes them.
func (s *scanner) skipToEnd() {
	defer s.descend()()
	for s.until("E") {
		s.skipToken()
	}
}

func (s *scanner) skipToken() {
	if isDigit(s.peek()) {
		s.letters(s.decimal())
		return
	}
	switch s.next() {
	case 'I', 'J', 'N', 'F':
		s.skipToEnd()
	case 'Z':
		s.localName()
		if s.take("_") {
			s.decimal() // This tells it from others of its name.
		}
	case 'S':
		if s.peek() >= 'a' {
			s.next()
		} else {
			s.skipPast("_")
		}
	case 'T', 'A':
		s.skipPast("_")
	case 'U':
		s.at--
		s.part(nil)
	case 'L':
		s.skipLiteral()
	case 'D':
		s.skipExtendedType()
	case 'X':
		// Expressions have a grammar of their own, and in names they are rare.
		s.failed = true
	}
}

func (s *scanner) skipExtendedType() {
	switch s.next() {
	case 'v', 'F':
		s.skipPast("_")
	case 't', 'T', 'O', 'w':
		s.failed = true // An expression follows.
	}
}

// skipLiteral is for a type and its value, whose digits are no length.
func (s *scanner) skipLiteral() {
	switch {
	case s.take("_Z"):
		s.cppName()
		s.skipToEnd()
		return
	case s.take("St"):
		s.letters(s.decimal())
	default:
		s.skipToken()
	}
	s.skipPast("E")
}
