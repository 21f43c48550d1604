//go:build unix

package packaging

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"
)

// TestPublishGoesOnAfterAFailure has no token. Its server gives out the workflow's identity, as GitHub does, and
// exchanges that for the right to publish one package, as npm does.
func TestPublishGoesOnAfterAFailure(t *testing.T) {
	b := newReleaseBox(t, "npm", "jq")
	var major, minor int
	if _, _ = fmt.Sscanf(b.run("npm", "--version"), "%d.%d", &major, &minor); major < 11 || major == 11 && minor < 6 {
		t.Skip("needs npm 11.6, for trusted publishing")
	}
	var mu sync.Mutex
	var order []string
	documents, refuseOnce := map[string]string{}, true
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		name := r.URL.Path[1:]
		wanted, isExchange := strings.CutPrefix(name, "-/npm/v1/oidc/token/exchange/package/")
		bearer := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
		switch {
		case name == "identity":
			_, _ = io.WriteString(w, `{"value":"workflow"}`)
		case isExchange && bearer == "workflow":
			_, _ = fmt.Fprintf(w, `{"token":%q}`, wanted)
		case r.Method == http.MethodGet && documents[name] == "":
			http.NotFound(w, r)
		case r.Method == http.MethodGet:
			_, _ = io.WriteString(w, documents[name])
		case bearer != name:
			w.WriteHeader(http.StatusUnauthorized)
		case len(order) == 2 && refuseOnce:
			refuseOnce = false
			w.WriteHeader(http.StatusForbidden)
		default:
			documents[name], order = gjson.GetBytes(body, "{name,versions,dist-tags}").Raw, append(order, name)
			_, _ = io.WriteString(w, "{}")
		}
	}))
	defer server.Close()
	b.write("../.npmrc", "update-notifier=false\nregistry="+server.URL+"\n")
	b.setenv("GITHUB_ACTIONS=true", "ACTIONS_ID_TOKEN_REQUEST_URL="+server.URL+"/identity", "ACTIONS_ID_TOKEN_REQUEST_TOKEN=test")

	b.start(checkout+"/packaging/npm/publish", *dist+"/npm").exits(1)
	equal(t, strings.Count(b.run(checkout+"/packaging/npm/publish", *dist+"/npm"), "is published already"), 2)
	mu.Lock()
	defer mu.Unlock()
	equal(t, len(order), 7)
	equal(t, order[6], npmName)
	equal(t, gjson.Get(documents[npmName], "versions.*.bin.timebox").Str, "bin/timebox")
	equal(t, gjson.Get(documents[npmName], "dist-tags.next").Str, releaseVersion(t))
}
