package project

import (
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/timebox/timebox/internal/sys"
)

// Preset is a limit for a kind of work.
type Preset struct {
	Name  string
	Limit time.Duration
	// words are what the kind is called in script names and on command lines, programs included.
	words []string
}

// Presets lists the kinds, in the order in which they are preferred when a name fits several.
func Presets() []Preset {
	return []Preset{
		{"e2e", 5 * time.Minute, []string{"e2e", "playwright", "cypress", "wdio", "nightwatch", "testcafe"}},
		{
			"migrate", time.Minute,
			[]string{"migrate", "migration", "migrations", "alembic", "flyway", "liquibase", "goose"},
		},
		{"typecheck", time.Minute, []string{"typecheck", "typechecks", "types", "tsc", "mypy", "pyright", "vet"}},
		{"test", 2 * time.Minute, []string{
			"test", "tests", "unittest", "spec", "pytest", "jest", "vitest",
			"mocha", "rspec", "phpunit", "tox", "ctest", "nextest",
		}},
		{"build", 3 * time.Minute, []string{"build", "compile", "webpack", "rollup", "esbuild", "ninja"}},
	}
}

// PresetNamed returns the limit of a preset, or 0.
func PresetNamed(name string) time.Duration {
	for _, preset := range Presets() {
		if strings.EqualFold(preset.Name, name) {
			return preset.Limit
		}
	}
	return 0
}

func limitForWords(words []string) time.Duration {
	for _, preset := range Presets() {
		if slices.ContainsFunc(words, func(word string) bool { return slices.Contains(preset.words, word) }) {
			return preset.Limit
		}
	}
	return 0
}

// nameWords splits "test:e2e", "db_migrate" or "buildProd".
func nameWords(name string) []string {
	var spaced strings.Builder
	previous := ' '
	for _, r := range name {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		previous = r
	}
	words := strings.FieldsFunc(spaced.String(), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r)
	})
	if slices.Contains(words, "type") && slices.Contains(words, "check") {
		words = append(words, "typecheck")
	}
	return words
}

// LimitForScript returns the limit of the preset that fits a script's name, or 0.
func LimitForScript(name string) time.Duration {
	words := nameWords(name)
	if len(words) > 0 && (words[0] == "build" || words[0] == "test") {
		// "build:types" is a build, and "test:e2e" needs more than a test.
		return max(PresetNamed(words[0]), limitForWords(words))
	}
	return limitForWords(words)
}

// LimitForCommand returns the limit of the preset that fits a command line, or 0. It reads the
// program and, for programs that run tasks, the words that name the task; never file names.
func LimitForCommand(command []string) time.Duration {
	return limitForWrapped(command, make(map[int]bool))
}

// maxPrograms bounds the words of one command line that are tried as its program, since each try reads the rest of the
// line.
const maxPrograms = 32

// limitForWrapped reads the end of a command line. tried holds the lengths of the ends that were read before.
func limitForWrapped(command []string, tried map[int]bool) time.Duration {
	if tried[len(command)] || len(tried) == maxPrograms {
		return 0
	}
	tried[len(command)] = true
	program, args := programName(command[0]), command[1:]
	operands := slices.DeleteFunc(slices.Clone(args), func(arg string) bool {
		return strings.HasPrefix(arg, "-") || strings.HasPrefix(arg, "+") ||
			strings.Contains(arg, "=") || strings.Trim(arg, "0123456789") == ""
	})
	switch {
	case program == "tsc" || program == "vue-tsc":
		if slices.ContainsFunc(args, func(arg string) bool { return strings.EqualFold(arg, "--noEmit") }) {
			return PresetNamed("typecheck")
		}
		return PresetNamed("build")
	case program == "cargo" && len(operands) > 0 && (operands[0] == "check" || operands[0] == "clippy"):
		return PresetNamed("typecheck")
	case program == "node" && slices.Contains(args, "--test"),
		program == "npm" && slices.Equal(operands, []string{"t"}):
		return PresetNamed("test")
	case program == "cmake" && slices.Contains(args, "--build"),
		program == "make" && (len(operands) == 0 || operands[0] == "all"):
		return PresetNamed("build")
	case (program == "sh" || program == "bash") && len(args) >= 2 && args[0] == "-c":
		return longestInShellText(args[1])
	case program == "cmd" && len(args) >= 2 && strings.EqualFold(args[len(args)-2], "/c"):
		return longestInShellText(args[len(args)-1])
	case program == "test":
		return 0
	case limitForWords([]string{program}) > 0:
		return limitForWords([]string{program})
	case !runsTasks(program), len(operands) > 0 &&
		slices.Contains([]string{"add", "install", "i", "remove", "get"}, operands[0]):
		return 0
	case program == "make":
		var longest time.Duration
		for _, target := range operands {
			longest = max(longest, LimitForScript(target))
		}
		return longest
	}
	for _, operand := range operands[:min(len(operands), 3)] {
		if strings.Contains(operand, ".") && !runsTasks(filepath.Base(operand)) {
			continue
		}
		limit := limitForWrapped(command[slices.Index(args, operand)+1:], tried)
		if limit == 0 && !strings.Contains(operand, "/") {
			limit = LimitForScript(operand)
		}
		if limit > 0 {
			return limit
		}
	}
	return 0
}

// programName is in lower case, and without the extension that a program has on Windows.
func programName(path string) string {
	name := strings.ToLower(filepath.Base(path))
	if extension := filepath.Ext(name); sys.OnWindows && slices.Contains([]string{".exe", ".cmd", ".bat"}, extension) {
		return strings.TrimSuffix(name, extension)
	}
	return name
}

func runsTasks(program string) bool {
	return strings.HasPrefix(program, "python") || slices.Contains([]string{
		"npm", "pnpm", "yarn", "bun", "npx", "bunx", "pnpx", "deno", "go",
		"cargo", "make", "just", "task", "mvn", "mvnw", "gradle", "gradlew",
		"dotnet", "docker", "uv", "uvx", "poetry", "pdm", "hatch",
		"bundle", "rake", "rails", "mix", "swift", "zig", "bazel", "php",
		"artisan", "composer", "prisma", "knex", "sequelize", "drizzle-kit",
		"diesel", "sqlx", "manage.py", "vite", "next", "nuxt",
		"astro", "ng", "turbo", "nx", "env",
	}, program)
}

// longestInShellText is a rough reading that only has to find the programs.
func longestInShellText(text string) (longest time.Duration) {
	for part := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(";&|\n()", r) }) {
		words := slices.DeleteFunc(strings.Fields(part), func(word string) bool { return strings.Contains(word, "=") })
		if len(words) > 0 {
			longest = max(longest, LimitForCommand(words))
		}
	}
	return longest
}
