package diagnose

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/option"
)

func TestEveryKindHasARuleWordingAndAdvice(t *testing.T) {
	source, err := os.ReadFile("../../envelope/diagnosis.go")
	if err != nil {
		t.Fatal(err)
	}
	constants := regexp.MustCompile(`Kind = "(\w+)"`).FindAllStringSubmatch(string(source), -1)
	if len(constants) != len(kinds()) {
		t.Errorf("there are %d constants and %d rows", len(constants), len(kinds()))
	}
	wordings := map[string]bool{}
	for _, constant := range constants {
		f := Finding{Diagnosis: envelope.Diagnosis{Kind: envelope.Kind(constant[1])}}
		if !slices.ContainsFunc(kinds(), func(k kind) bool { return k.name == f.Kind && len(k.rules) > 0 }) {
			t.Fatalf("%s has no row with a rule", f.Kind)
		}
		if f.Wording() == "" || wordings[f.Wording()] || !strings.HasSuffix(f.Suggestion(Situation{}), ".") {
			t.Errorf("%s has the wording %q and the advice %q", f.Kind, f.Wording(), f.Suggestion(Situation{}))
		}
		wordings[f.Wording()] = true
	}
}

func TestEachRuleHasOneFormAndARankOfItsOwn(t *testing.T) {
	for i, r := range rankedRules() {
		forms := len(slices.DeleteFunc([]bool{r.overTime != nil, r.atRest != nil, r.inLine != nil}, func(set bool) bool { return !set }))
		if forms != 1 || (r.atRest != nil) != (r.rank >= firstAtRest && r.rank <= lastAtRest) || i > 0 && rankedRules()[i-1].rank == r.rank {
			t.Errorf("the rule of rank %d is malformed", r.rank)
		}
	}
}

func TestAdviceNamesNoFlagToOtherCallers(t *testing.T) {
	flag := regexp.MustCompile(` (--?[a-zA-Z][a-zA-Z-]*)`)
	for _, k := range kinds() {
		for _, caller := range []option.Dialect{option.MCP, option.Go} {
			for _, limit := range []envelope.Code{envelope.Timeout, envelope.IdleTimeout} {
				for _, swallower := range []string{"", "tail"} {
					f := Finding{Diagnosis: envelope.Diagnosis{Kind: k.name, Ports: []int{80}}, Swallower: swallower}
					advice := f.Suggestion(Situation{Limit: limit, Mute: true, Caller: caller})
					for _, match := range flag.FindAllStringSubmatch(advice, -1) {
						if _, ours := option.Find(match[1]); ours {
							t.Errorf("%s: %s", k.name, advice)
						}
					}
				}
			}
		}
	}
}
