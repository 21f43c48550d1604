package option_test

import (
	"reflect"
	"testing"

	"github.com/alecthomas/kong"

	"github.com/timebox/timebox/internal/option"
	"github.com/timebox/timebox/run"
)

func TestSay(t *testing.T) {
	for _, c := range []struct {
		caller        option.Dialect
		text, offered string
	}{
		{option.CommandLine, "--ready-port needs --background", "--ready-port needs --background"},
		{option.MCP, "--ready-port needs --background", "ready_port needs mode=background"},
		{option.MCP, "use --invert-match (-k 0), or --forceExit and --yes", "use grep_v (kill_after 0), or --forceExit and --yes"},
		{option.MCP, "try `timebox proc output a--tail --new --grep RE`.", "try `proc action=output process_id=a--tail new=true grep=RE`."},
		{option.MCP, "`timebox proc cleanup-port 80`", "`proc action=cleanup_port port=80`"},
		{option.MCP, "`timebox --resume TOKEN`", ""},
		{option.MCP, "use --passthrough", ""},
		{option.Go, "raise --max-output", "raise MaxOutput"},
		{option.Go, "use --tail", ""},
	} {
		if got := c.caller.Offer(c.text); got != c.offered {
			t.Errorf("%q: got %q, want %q", c.text, got, c.offered)
		}
	}
}

func TestAUsersTextIsNotRenamed(t *testing.T) {
	if got := option.MCP.Sayf("--grep: %s", "a --tail b"); got != "grep: a --tail b" {
		t.Errorf("got %q", got)
	}
}

func TestDefinitionsNameWhatKongAndPackageRunDo(t *testing.T) {
	for _, options := range []any{&option.Run{}, &option.List{}, &option.Output{}, &option.Wait{}, &option.Stop{}, &option.Cleanup{}} {
		for _, flag := range kong.Must(options, kong.NoDefaultHelp()).Model.Flags {
			d, found := option.Find("--" + flag.Name)
			inGo := option.Go.Offer(d.Flag)
			if _, inSpec := reflect.TypeFor[run.Spec]().FieldByName(inGo); !found || inGo != "" && !inSpec {
				t.Errorf("--%s: found %v, and called %q in Go", flag.Name, found, inGo)
			}
		}
	}
}
