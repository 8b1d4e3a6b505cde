package harness

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Plant returns a file for `go build -overlay` that puts a fault into a source file, which itself stays as it is.
func Plant(t testing.TB, path, right, wrong string) string {
	source, err := os.ReadFile(path)
	Check(t, err)
	if n := strings.Count(string(source), right); n != 1 {
		t.Fatalf("%s has the text to replace %d times; update the planted fault", path, n)
	}
	faulty, overlay := filepath.Join(t.TempDir(), "faulty.go"), filepath.Join(t.TempDir(), "overlay.json")
	replacements, _ := json.Marshal(map[string]any{"Replace": map[string]string{path: faulty}})
	Check(t, os.WriteFile(faulty, []byte(strings.Replace(string(source), right, wrong, 1)), 0o600))
	Check(t, os.WriteFile(overlay, replacements, 0o600))
	return overlay
}
