//go:build unix

package packaging

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"
)

func TestPublishGoesOnAfterAFailure(t *testing.T) {
	b := newReleaseBox(t, "npm", "jq")
	var mu sync.Mutex
	var order []string
	documents, refuseOnce := map[string]string{}, true
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		name := r.URL.Path[1:]
		switch {
		case r.Method == http.MethodGet && documents[name] == "":
			http.NotFound(w, r)
		case r.Method == http.MethodGet:
			_, _ = io.WriteString(w, documents[name])
		case len(order) == 2 && refuseOnce:
			refuseOnce = false
			w.WriteHeader(http.StatusForbidden)
		default:
			documents[name], order = gjson.GetBytes(body, "{name,versions,dist-tags}").Raw, append(order, name)
			_, _ = io.WriteString(w, "{}")
		}
	}))
	defer server.Close()
	b.write("../.npmrc", "update-notifier=false\nregistry="+server.URL+"\n"+strings.TrimPrefix(server.URL, "http:")+"/:_authToken=test\n")

	b.start(checkout+"/packaging/npm/publish", *dist+"/npm").exits(1)
	equal(t, strings.Count(b.run(checkout+"/packaging/npm/publish", *dist+"/npm"), "is published already"), 2)
	mu.Lock()
	defer mu.Unlock()
	equal(t, len(order), 7)
	equal(t, order[6], npmName)
	equal(t, gjson.Get(documents[npmName], "versions.*.bin.timebox").Str, "bin/timebox")
	equal(t, gjson.Get(documents[npmName], "dist-tags.next").Str, releaseVersion(t))
}
