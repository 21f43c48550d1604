package supervisor

import (
	"errors"
	"reflect"
	"strconv"
	"strings"
	"time"
)

// A request crosses the link as its fields in order, each a number or a quoted string. JSON would
// alter arguments that are not UTF-8, and preparing its decoder would add a tenth to a short call.

func (r Request) encode() string {
	r.BeganNS = r.Began.UnixNano()
	return string(appendValue(nil, reflect.ValueOf(r.Order)))
}

func appendValue(line []byte, v reflect.Value) []byte {
	switch v.Kind() {
	case reflect.Struct:
		for i := range v.NumField() {
			line = appendValue(line, v.Field(i))
		}
		return line
	case reflect.Slice:
		line = appendNumber(line, int64(v.Len()))
		for i := range v.Len() {
			line = appendValue(line, v.Index(i))
		}
		return line
	case reflect.Pointer:
		if line = appendValue(line, reflect.ValueOf(!v.IsNil())); v.IsNil() {
			return line
		}
		return appendValue(line, v.Elem())
	case reflect.String:
		return append(strconv.AppendQuoteToASCII(line, v.String()), ' ')
	case reflect.Bool:
		if v.Bool() {
			return appendNumber(line, 1)
		}
		return appendNumber(line, 0)
	}
	return appendNumber(line, v.Int())
}

func appendNumber(line []byte, n int64) []byte { return append(strconv.AppendInt(line, n, 10), ' ') }

func decodeRequest(line string) (r Request, err error) {
	d := decoder{rest: line}
	if d.value(reflect.ValueOf(&r.Order).Elem()); d.failed || d.rest != "" {
		return r, errors.New("the request does not suit this build")
	}
	// Only this one step uses the wall clock, and a jump in that cannot move the limit far.
	now := time.Now()
	r.Began = now.Add(-min(max(0, time.Duration(now.UnixNano()-r.BeganNS)), 2*time.Second))
	return r, nil
}

type decoder struct {
	rest   string
	failed bool
}

func (d *decoder) value(v reflect.Value) {
	switch v.Kind() {
	case reflect.Struct:
		for i := range v.NumField() {
			d.value(v.Field(i))
		}
	case reflect.Slice:
		for n := d.number(); n > 0 && !d.failed; n-- {
			v.Set(reflect.Append(v, reflect.Zero(v.Type().Elem())))
			d.value(v.Index(v.Len() - 1))
		}
	case reflect.Pointer:
		if d.number() != 0 {
			v.Set(reflect.New(v.Type().Elem()))
			d.value(v.Elem())
		}
	case reflect.String:
		quoted, _ := strconv.QuotedPrefix(d.rest)
		text, err := strconv.Unquote(quoted)
		d.rest, d.failed = strings.TrimPrefix(d.rest[len(quoted):], " "), d.failed || err != nil
		v.SetString(text)
	case reflect.Bool:
		v.SetBool(d.number() != 0)
	default:
		v.SetInt(d.number())
	}
}

func (d *decoder) number() int64 {
	digits, rest, _ := strings.Cut(d.rest, " ")
	n, err := strconv.ParseInt(digits, 10, 64)
	d.rest, d.failed = rest, d.failed || err != nil
	return n
}
