package envelope

import (
	"reflect"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

func TestSchemaNamesEveryFieldAndCode(t *testing.T) {
	var visit func(reflect.Type)
	visit = func(typ reflect.Type) {
		switch typ.Kind() {
		case reflect.Pointer, reflect.Slice:
			visit(typ.Elem())
		case reflect.Struct:
			for field := range typ.Fields() {
				if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); !field.Anonymous && !strings.Contains(Schema(), `"`+name+`": {`) {
					t.Errorf("the schema lacks %s.%s", typ.Name(), field.Name)
				}
				visit(field.Type)
			}
		}
	}
	visit(reflect.TypeFor[Envelope]())

	listed := gjson.Get(Schema(), "$defs.error.properties.code.examples").Array()
	for i, info := range Codes() {
		if len(listed) != len(Codes()) || listed[i].Str != string(info.Code) {
			t.Fatalf("the schema's codes differ at %s", info.Code)
		}
	}
}
