package cli

import (
	"fmt"
	"strings"

	"github.com/timebox/timebox/internal/jobstore"
	"github.com/timebox/timebox/internal/ops"
	"github.com/timebox/timebox/internal/option"
	"github.com/timebox/timebox/internal/project"
)

var shells = []string{"bash", "zsh", "fish"}

// The scripts hold no knowledge of flags. They pass the words so far to "timebox completion words -- ...",
// whose first line says what kind of thing is being completed and whose other lines are the candidates.
const (
	wordsOperand = "words"

	bashScript = `# bash completion for timebox
_timebox() {
	local cur= kind line word words=()
	# bash splits a word at its colons, and completes only what follows the last.
	for word in "${COMP_WORDS[@]:1:COMP_CWORD}"; do
		if [[ $cur && $word && ($word == : || $cur == *:) && $COMP_LINE == *"$cur$word"* ]]; then
			cur+=$word words[${#words[@]}-1]=$cur
		else
			cur=$word words+=("$word")
		fi
	done
	local settled=${cur%"${cur##*:}"}
	[[ $COMP_WORDBREAKS == *:* ]] || settled=
	COMPREPLY=()
	{
		read -r kind
		while IFS= read -r line; do
			line=${line#"$settled"}
			printf -v line %q "${line%%$'\t'*}"
			COMPREPLY+=("$line")
		done
	} < <("${COMP_WORDS[0]}" completion words -- "${words[@]}" 2>/dev/null)
	case $kind in
	command) while IFS= read -r line; do COMPREPLY+=("$line"); done < <(compgen -c -- "$cur") ;;
	files) compopt -o default 2>/dev/null ;;
	dirs) compopt -o dirnames 2>/dev/null ;;
	esac
}
# bash 3.2, as on macOS, has no compopt. There it offers files wherever nothing else fits.
if type compopt >/dev/null 2>&1; then complete -F _timebox timebox; else complete -o default -F _timebox timebox; fi
`
	zshScript = `#compdef timebox
_timebox() {
	local -a lines items
	local line
	lines=("${(@f)$("$words[1]" completion words -- "${(@Q)words[2,CURRENT]}" 2>/dev/null)}")
	for line in "${(@)lines[2,-1]}"; do
		items+=("${${line//:/\\:}/$'\t'/:}")
	done
	(($#items)) && _describe timebox items
	case $lines[1] in
	command) _command_names -e ;;
	files) _files ;;
	dirs) _files -/ ;;
	esac
}
if [[ $funcstack[1] == _timebox ]]; then _timebox "$@"; else compdef _timebox timebox; fi
`
	fishScript = `# fish completion for timebox
function __timebox_complete
	set -l words (commandline -opc)
	set -l current (commandline -ct)
	set -l lines ($words[1] completion words -- $words[2..-1] "$current" 2>/dev/null)
	string join \n -- $lines[2..-1]
	switch "$lines[1]"
		case command
			__fish_complete_command
		case files
			__fish_complete_path "$current"
		case dirs
			__fish_complete_directories "$current"
	end
end
complete -c timebox -f -a '(__timebox_complete)'
`
)

func printCompletion(_ *ops.Call, line commandLine) int {
	switch line.operands[0] {
	case wordsOperand:
		return printText(complete(line.operands[1:]))
	case "bash":
		return printText(bashScript)
	case "zsh":
		return printText(zshScript)
	}
	return printText(fishScript)
}

// completion is what could stand at the cursor: the candidates, and what kind of thing the shell should add.
type completion struct {
	kind       string
	candidates []string
}

// complete takes the words after "timebox", the last being the one at the cursor.
func complete(words []string) string {
	if len(words) == 0 {
		words = []string{""}
	}
	before, current := words[:len(words)-1], words[len(words)-1]
	c := completeAfter(before, strings.HasPrefix(current, "-"))
	var out strings.Builder
	fmt.Fprintln(&out, c.kind)
	for _, candidate := range c.candidates {
		if strings.HasPrefix(candidate, current) && !strings.Contains(candidate, "\n") {
			fmt.Fprintln(&out, candidate)
		}
	}
	return out.String()
}

func completeAfter(before []string, wantsFlag bool) completion {
	v, args, err := findVerb(before)
	if err != nil {
		return completion{"words", subverbs()}
	}
	c := v.newCommand()
	line, _ := parse(c, args)
	run, isRun := c.flags.(*option.Run)
	if isRun && len(line.operands) > 0 {
		return completion{kind: "files"}
	}
	var flags []string
	for _, flag := range describeVerb(v).Flags {
		last := len(args) - 1
		if flag.Value != "" && last >= 0 && (args[last] == flag.Name || args[last] == flag.Short) {
			return completeValue(flag, run)
		}
		flags = append(flags, flag.Name+"\t"+flag.Help)
	}
	switch {
	case wantsFlag && !line.afterDashes:
		return completion{"words", flags}
	case len(before) == 0:
		return completion{"command", firstWords()}
	case isRun:
		return completion{kind: "command"}
	case len(line.operands) > 0:
		return completion{kind: "words"}
	case v.name == "help":
		return completion{"words", firstWords()}
	case v.operands == "ID":
		return completion{"words", jobIDs()}
	case v.operands == "[DIR]":
		return completion{kind: "dirs"}
	}
	return completion{"words", v.values}
}

func completeValue(flag flagInfo, run *option.Run) completion {
	switch flag.Name {
	case "--dir":
		return completion{kind: "dirs"}
	case "--envelope-file":
		return completion{kind: "files"}
	case "--script":
		dir, names := "", []string(nil)
		if run.Dir != nil {
			dir = *run.Dir
		}
		scripts, _ := project.Detect(dir)
		for _, script := range scripts {
			names = append(names, script.Name+"\t"+script.Source)
		}
		return completion{"words", names}
	}
	return completion{"words", flag.Values}
}

func jobIDs() []string {
	store, err := jobstore.Open()
	if err != nil {
		return nil
	}
	records, _ := store.List()
	ids := make([]string, len(records))
	for i, record := range records {
		ids[i] = record.ID + "\t" + string(record.Process().State)
	}
	return ids
}
