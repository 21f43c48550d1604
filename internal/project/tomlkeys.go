package project

import (
	"errors"
	"fmt"

	"github.com/pelletier/go-toml/v2/unstable"
)

// tomlKey is a key of a TOML document, without its value. The tree is built here from the library's parser, because
// its decoder compares each key with all that came before.
type tomlKey struct {
	origin keyOrigin
	// kind is that of the value, or Table or ArrayTable.
	kind     unstable.Kind
	offset   int
	children map[string]*tomlKey
}

// keyOrigin is what made a key, which decides what may add to it.
type keyOrigin int

const (
	// byLongerHeader is the a of [a.b], which may still get a header of its own.
	byLongerHeader keyOrigin = iota
	byHeader
	// byDottedKey is the a of a.b = 1.
	byDottedKey
	byValue
)

type tomlReader struct {
	file
	keyCount int
}

// readTOML returns the document's root table. Of an array of tables it keeps the last.
func readTOML(f file) (*tomlKey, error) {
	r, root := tomlReader{file: f}, &tomlKey{kind: unstable.Table}
	var parser unstable.Parser
	parser.Reset(f.text)
	table := root
	for parser.NextExpression() {
		var err error
		if expression := parser.Expression(); expression.Kind == unstable.KeyValue {
			err = r.assign(table, expression)
		} else {
			table, err = r.openTable(root, expression)
		}
		if err != nil {
			return nil, err
		}
	}
	if syntax, broken := errors.AsType[*unstable.ParserError](parser.Error()); broken {
		// The highlight is a slice of the text, so their capacities end at the same byte.
		return nil, f.problem(f.lineAt(cap(f.text)-cap(syntax.Highlight)), syntax.Message)
	}
	return root, parser.Error()
}

// child returns the key that part names in table, and makes it if it is new.
func (r *tomlReader) child(
	table *tomlKey, part *unstable.Node, origin keyOrigin,
) (key *tomlKey, existed bool, err error) {
	key, existed = table.children[string(part.Data)]
	if existed {
		return key, true, nil
	}
	r.keyCount++
	if r.keyCount > maxNames {
		return nil, false, r.tooMany("keys")
	}
	if table.children == nil {
		table.children = make(map[string]*tomlKey)
	}
	key = &tomlKey{origin: origin, kind: unstable.Table, offset: int(part.Raw.Offset)}
	table.children[string(part.Data)] = key
	return key, false, nil
}

func (r *tomlReader) clash(part *unstable.Node, format string) error {
	return r.problem(r.lineAt(int(part.Raw.Offset)), fmt.Sprintf(format, part.Data))
}

// openTable returns the table that a [header] or [[header]] begins.
func (r *tomlReader) openTable(table *tomlKey, header *unstable.Node) (*tomlKey, error) {
	for parts := header.Key(); parts.Next(); {
		key, existed, err := r.child(table, parts.Node(), byLongerHeader)
		switch {
		case err != nil:
			return nil, err
		case key.origin == byValue:
			return nil, r.clash(parts.Node(), "key %s already exists as a value")
		case !parts.IsLast():
		case !existed, header.Kind == unstable.Table && key.origin == byLongerHeader:
			key.origin, key.kind = byHeader, header.Kind
		case header.Kind == unstable.ArrayTable && key.kind == unstable.ArrayTable:
			key.children = nil
		default:
			return nil, r.clash(parts.Node(), "table %s already exists")
		}
		table = key
	}
	return table, nil
}

func (r *tomlReader) assign(table *tomlKey, assignment *unstable.Node) error {
	for parts := assignment.Key(); parts.Next(); {
		key, existed, err := r.child(table, parts.Node(), byDottedKey)
		if err != nil {
			return err
		}
		if existed && (parts.IsLast() || key.origin != byDottedKey) {
			return r.clash(parts.Node(), "key %s is already defined")
		}
		table = key
	}
	table.origin, table.kind = byValue, assignment.Value().Kind
	return r.readValue(table, assignment.Value())
}

// readValue adds the keys of an inline table to key, and checks those of the inline tables in an array.
func (r *tomlReader) readValue(key *tomlKey, value *unstable.Node) error {
	for items := value.Children(); items.Next(); {
		var err error
		switch item := items.Node(); item.Kind {
		case unstable.KeyValue:
			err = r.assign(key, item)
		case unstable.InlineTable, unstable.Array:
			err = r.readValue(&tomlKey{}, item)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
