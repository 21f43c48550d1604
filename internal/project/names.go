package project

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// settleNames leaves each name to the first script that has it. The others go to the end, under names that nothing
// has in any letter case. Repeats, and guesses that lose, are dropped.
func settleNames(scripts []Script) []Script {
	var losers []Script
	winners := make([]Script, 0, len(scripts))
	commands := make(map[string][][]string, len(scripts))
	for _, script := range scripts {
		earlier := commands[script.Name]
		switch {
		case len(earlier) == 0:
			winners = append(winners, script)
		case script.guessed,
			slices.ContainsFunc(earlier, func(words []string) bool { return slices.Equal(words, script.before) }):
			continue
		default:
			losers = append(losers, script)
		}
		commands[script.Name] = append(earlier, script.before)
	}
	// claims counts the tries at each name, so that no number is tried twice.
	claims := make(map[string]int, len(scripts))
	for _, script := range winners {
		claims[strings.ToLower(script.Name)] = 1
	}
	for i, script := range losers {
		wanted := script.qualifiedName()
		name, key := wanted, strings.ToLower(wanted)
		for claims[strings.ToLower(name)] > 0 {
			claims[key]++
			name = wanted + ":" + strconv.Itoa(claims[key])
		}
		claims[strings.ToLower(name)] = 1
		losers[i].Name, losers[i].lostName, losers[i].Shadowed = name, script.Name, true
	}
	return append(winners, losers...)
}

// OwnName is what the script's own file calls it.
func (s Script) OwnName() string { return cmp.Or(s.lostName, s.Name) }

func (s Script) qualifiedName() string { return s.tool + ":" + s.Name }

// Find returns the script of that name or, failing that, the only one that differs in letter case alone.
// Last it tries the form "make:test" on the scripts that kept their names, so that this form outlives a clash.
func Find(scripts []Script, name string) (Script, bool) {
	script, ok := findBy(scripts, name, func(s Script) string { return s.Name })
	if ok {
		return script, true
	}
	return findBy(unshadowed(scripts), name, Script.qualifiedName)
}

// unshadowed returns the scripts that kept their names.
func unshadowed(scripts []Script) []Script {
	return slices.DeleteFunc(slices.Clone(scripts), func(s Script) bool { return s.Shadowed })
}

func findBy(scripts []Script, name string, nameOf func(Script) string) (Script, bool) {
	var similar []Script
	for _, script := range scripts {
		if nameOf(script) == name {
			return script, true
		}
		if strings.EqualFold(nameOf(script), name) {
			similar = append(similar, script)
		}
	}
	if len(similar) != 1 {
		return Script{}, false
	}
	return similar[0], true
}
