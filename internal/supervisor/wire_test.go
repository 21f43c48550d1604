package supervisor

import (
	"reflect"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/timebox/timebox/internal/testkit"
)

func init() { testkit.FixSeed() }

func TestAnyRequestCrossesTheLinkUnchanged(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sent := Request{Order: rapid.Make[Order]().Draw(t, "order"), Began: time.Now()}
		sent.BeganNS, sent.Spec.Command = sent.Began.UnixNano(), append(sent.Spec.Command, "not \xff UTF-8\n")
		sent.Warnings = append(sent.Warnings, Warning{})
		if got, err := decodeRequest(sent.encode()); err != nil || !reflect.DeepEqual(got.Order, sent.Order) {
			t.Fatalf("got %+v, %v", got, err)
		}
	})
}
