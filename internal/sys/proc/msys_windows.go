package proc

import (
	"debug/pe"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/windows"
)

// The programs of MSYS2 and Cygwin, such as Git's bash, split their line by rules of their own, and
// pass each argument through a search for wildcards. They also report CTRL_BREAK as handled,
// and do nothing about it unless they lead a terminal's foreground group.

// longestForMSYS is a little under the length at which that search silently cuts an argument off.
const longestForMSYS = 8180

// usesMSYS also knows the launchers in Git's folder bin, which hand their line on as it is.
func usesMSYS(program string) bool {
	dir, name := filepath.Split(strings.ToLower(program))
	if (name == "bash.exe" || name == "sh.exe") && isFile(filepath.Join(dir, `..\usr\bin\msys-2.0.dll`)) {
		return true
	}
	// People copy native programs into the runtime's folder too.
	return slices.ContainsFunc([]string{"msys-2.0.dll", "cygwin1.dll"}, func(runtime string) bool {
		return isFile(dir+runtime) && imports(program, runtime)
	})
}

func runsMSYS(pid int) bool {
	process, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION, false, uint32(pid))
	if err != nil {
		return false
	}
	defer closeHandle(process)
	path := make([]uint16, windows.MAX_LONG_PATH)
	length := uint32(len(path))
	err = windows.QueryFullProcessImageName(process, 0, &path[0], &length)
	return err == nil && usesMSYS(windows.UTF16ToString(path[:length]))
}

func imports(program, library string) bool {
	file, err := pe.Open(program)
	if err != nil {
		return false
	}
	defer file.Close()
	symbols, _ := file.ImportedSymbols()
	return slices.ContainsFunc(symbols, func(symbol string) bool {
		return strings.HasSuffix(strings.ToLower(symbol), ":"+library)
	})
}

func msysLine(program string, args []string) (string, error) {
	words := []string{`"` + program + `"`}
	for i, arg := range args {
		if wideLength(arg) > longestForMSYS {
			return "", UnquotableError(fmt.Sprintf("it is a program of MSYS2, which would cut off argument %d; the most is %d characters",
				i+1, longestForMSYS))
		}
		words = append(words, quoteForMSYS(arg))
	}
	return strings.Join(words, " "), nil
}

// quoteForMSYS quotes every argument, since wildcards and single quotes are expanded in a bare one.
// There are no escapes in a word that starts with a drive, so the opening quote goes inside that.
func quoteForMSYS(arg string) string {
	drive := ""
	if len(arg) >= 2 && arg[1] == ':' && isASCIILetter(arg[0]) {
		drive, arg = arg[:1], arg[1:]
	}
	return drive + `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(arg) + `"`
}

func isASCIILetter(c byte) bool { return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' }
