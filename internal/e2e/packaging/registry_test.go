//go:build unix

package packaging

import (
	"crypto/sha512"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
)

const npmName = "@timebox/timebox"

// registry serves the packed packages on loopback, so that package managers choose among them as they would for a user.
var registry = sync.OnceValues(func() (url string, err error) {
	folder := *dist
	if folder == "" {
		folder = scratch
		if err := packFreshBuild(); err != nil {
			return "", err
		}
	}
	mux := http.NewServeMux()
	url = httptest.NewServer(mux).URL
	main, _ := filepath.Glob(folder + "/npm/*.tgz")
	platforms, _ := filepath.Glob(folder + "/npm/platforms/*.tgz")
	documents := map[string]any{}
	for _, tarball := range append(main, platforms...) {
		name, document, err := describe(tarball, url+"/-/"+filepath.Base(tarball))
		if err != nil {
			return "", err
		}
		documents[name] = document
		mux.HandleFunc("/-/"+filepath.Base(tarball), func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, tarball) })
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		if document, ok := documents[r.URL.Path[1:]]; ok {
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(document)
		} else {
			http.NotFound(w, r)
		}
	})
	return url, nil
})

// packFreshBuild adds a package for Windows, which must never be chosen here.
func packFreshBuild() error {
	artifacts, _ := json.Marshal([]map[string]string{
		{"type": "Binary", "goos": runtime.GOOS, "goarch": runtime.GOARCH, "path": binary},
		{"type": "Binary", "goos": "windows", "goarch": "amd64", "path": checkout + "/LICENSE"},
	})
	for name, content := range map[string][]byte{"artifacts.json": artifacts, "metadata.json": []byte(`{"version":"0.0.1"}`)} {
		if err := os.WriteFile(filepath.Join(scratch, name), content, 0o666); err != nil {
			return err
		}
	}
	pack := exec.Command("node", checkout+"/packaging/npm/pack.mjs", scratch)
	pack.Env = append(os.Environ(), "npm_config_update_notifier=false", "npm_config_cache="+scratch+"/cache")
	if output, err := pack.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, output)
	}
	return nil
}

// describe returns what a registry says of a package whose only version is this tarball.
func describe(tarball, url string) (name string, document any, err error) {
	content, err := os.ReadFile(tarball)
	if err != nil {
		return "", nil, err
	}
	encoded, err := exec.Command("tar", "-xzOf", tarball, "package/package.json").Output()
	if err != nil {
		return "", nil, err
	}
	var manifest map[string]any
	if err := json.Unmarshal(encoded, &manifest); err != nil {
		return "", nil, err
	}
	sum := sha512.Sum512(content)
	manifest["dist"] = map[string]string{"tarball": url, "integrity": "sha512-" + base64.StdEncoding.EncodeToString(sum[:])}
	name, version := fmt.Sprint(manifest["name"]), fmt.Sprint(manifest["version"])
	return name, map[string]any{
		"name": name, "dist-tags": map[string]string{"latest": version}, "versions": map[string]any{version: manifest},
		// Some package managers refuse what was published only lately.
		"time": map[string]string{version: "2020-01-01T00:00:00Z"},
	}, nil
}
