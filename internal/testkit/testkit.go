// Package testkit holds what the tests of several packages share.
package testkit

import (
	"encoding/json"
	"flag"
	"fmt"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/timebox/timebox/envelope"
)

var schema = sync.OnceValues(func() (*jsonschema.Resolved, error) {
	var s jsonschema.Schema
	if err := json.Unmarshal([]byte(envelope.Schema()), &s); err != nil {
		return nil, err
	}
	return s.Resolve(nil)
})

// Validate checks an encoded envelope against the published schema.
func Validate(encoded []byte) error {
	resolved, err := schema()
	if err != nil {
		return err
	}
	var document any
	if err = json.Unmarshal(encoded, &document); err == nil {
		err = resolved.Validate(document)
	}
	if err != nil {
		return fmt.Errorf("not a valid envelope: %w\n%.600s", err, encoded)
	}
	return nil
}

// FixSeed makes the property tests repeatable. A -rapid.seed on the command line still wins.
func FixSeed() {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
}
