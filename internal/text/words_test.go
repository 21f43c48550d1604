package text

import (
	"strings"
	"testing"
)

func TestClipCutsBetweenWords(t *testing.T) {
	for _, c := range []struct {
		text  string
		limit int
		want  string
	}{
		{"fits as it is", 13, "fits as it is"},
		{"GET /a?token=s3cr3t done", 20, "GET ..."},
		{"one two three", 10, "one two..."},
		{"password: a,b,c,d,e,f", 18, "password: ..."},
		{`{"user":"ann","token":"s3cr3t"}`, 30, `{"user":"ann","token":"...`},
		{"正在下载文件", 13, "正在下..."},
		{"s3cr3t-s3cr3t", 10, "..."},
		{"abcd", 2, ""},
	} {
		if got := Clip(c.text, c.limit); got != c.want {
			t.Errorf("Clip(%q, %d) = %q, want %q", c.text, c.limit, got, c.want)
		}
	}
}

func TestLastWordsStartsBetweenWords(t *testing.T) {
	for limit, want := range map[int]string{13: "one two three", 9: "two three", 8: "three", 4: ""} {
		if got := string(LastWords([]byte("one two three"), limit)); got != want {
			t.Errorf("the last %d bytes are %q, want %q", limit, got, want)
		}
	}
	if got := string(LastWords([]byte(strings.Repeat("文", 200)), 7)); got != "文文" {
		t.Errorf("got %q", got)
	}
}
