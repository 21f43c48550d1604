package survey

import (
	"context"
	"strings"
	"testing"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/sys"
	"github.com/timebox/timebox/internal/sys/inspect"
)

func TestAPanicOfAReaderIsAnError(t *testing.T) {
	other := func(context.Context, stack.Target) (*stack.Dump, error) { return nil, stack.ErrOtherRuntime }
	faulty := func(context.Context, stack.Target) (*stack.Dump, error) { panic("out of range") }
	dump, err := readWith(t.Context(), nil, other, faulty)
	if dump != nil || err == nil || err.Error() != "a reader of stacks failed: out of range" {
		t.Errorf("got %v, %v", dump, err)
	}
}

func TestAnAbandonedReaderSendsNoSignal(t *testing.T) {
	sent := 0
	ctx, abandon := context.WithCancel(t.Context())
	send := Access{Signal: func(sys.Signal) error { sent++; return nil }}.sender(ctx, sys.Quit)
	inTime := send()
	abandon()
	if late := send(); inTime != nil || late == nil || sent != 1 {
		t.Errorf("sent %d, with %v and %v", sent, inTime, late)
	}
}

func TestRunnersAreKnownByTheirCommandLines(t *testing.T) {
	for line, want := range map[string]bool{
		"python3 -m pytest": true, "node --test": true, "node /x/.bin/jest -i": true, "node a.spec.js": true, "/t/debug/deps/a-1f": true,
		"ruby /usr/bin/rspec": true, "ruby -Ilib test/cart_test.rb": true, "php vendor/bin/phpunit": true, "ruby app.rb": false, "php artisan": false,
		"python3 serve.py pytest": false, "node server.js --test": false, "/t/debug/a": false, "java -jar shop.jar": false,
	} {
		words := strings.Fields(line)
		if IsRunner(&inspect.Process{Name: words[0], Arguments: words}) != want {
			t.Errorf("%s: want %v", line, want)
		}
	}
}
