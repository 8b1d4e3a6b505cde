package planner

import (
	"cmp"
	"encoding/json"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/state"
)

// untaggedFields lists the JSON paths of the stored fields that claim to be of version 1, in a type and all below it.
// A struct is listed once, under the first path that reaches it.
func untaggedFields(t reflect.Type, path string, visited map[reflect.Type]bool, found map[string]bool) {
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Map:
		untaggedFields(t.Elem(), path, visited, found)
	case reflect.Struct:
		if written, isRecords := t.FieldByName("written"); isRecords {
			untaggedFields(written.Type, path, visited, found)
			return
		}
		if visited[t] {
			return
		}
		visited[t] = true
		for field := range t.Fields() {
			if since, _ := catalog.Since(field); since != 1 || !catalog.IsStored(field) {
				continue
			}
			below := path
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" || !field.Anonymous {
				below += "." + cmp.Or(name, field.Name)
				found[below] = true
			}
			untaggedFields(field.Type, below, visited, found)
		}
	default:
	}
}

func TestEveryFieldSinceTheFirstReleaseHasATag(t *testing.T) {
	text, err := os.ReadFile("testdata/version-1-fields.txt")
	if err != nil {
		t.Fatal(err)
	}
	released, found := strings.Split(strings.TrimSpace(string(text)), "\n"), map[string]bool{}
	visited := map[reflect.Type]bool{}
	untaggedFields(reflect.TypeFor[state.State](), "state", visited, found)
	untaggedFields(reflect.TypeFor[plan.Command](), "command", visited, found)
	for name := range found {
		if !slices.Contains(released, name) {
			t.Errorf("%s needs a `since` tag, or older members would drop it", name)
		}
	}
	for _, name := range released {
		if !found[name] {
			t.Errorf("%s is gone, and released data has it", name)
		}
	}
}

func TestAnUnknownCommandOrFieldIsRefused(t *testing.T) {
	for _, text := range []string{`{"teleport": {}}`, `{"drain": {"Node": "a", "Gently": true}}`} {
		var command plan.Command
		if err := json.Unmarshal([]byte(text), &command); err != nil {
			t.Fatal(err)
		}
		if _, err := newBench(t).try(command); err == nil || !strings.Contains(err.Error(), "does not know this command") {
			t.Errorf("%s gave %v", text, err)
		}
	}
}

func TestANewCommandWaitsForEveryMember(t *testing.T) {
	b := newBench(t)
	_, err := (plan.Command{TrustClock: &plan.TrustClock{}}).For(b.state.Cluster.StateVersion())
	if err == nil || !strings.Contains(err.Error(), "upgrade every node") {
		t.Errorf("before the upgrade: %v", err)
	}
	if _, err := b.try(plan.Command{Upgrade: &plan.Upgrade{Nodes: []string{"a"}}}); err == nil || b.state.Snapshot().Format != 1 {
		t.Errorf("the cluster moved on without node b: %v", err)
	}
	b.must(plan.Command{Upgrade: &plan.Upgrade{Nodes: []string{"a", "b"}}})
	if _, err := (plan.Command{TrustClock: &plan.TrustClock{}}).For(b.state.Cluster.StateVersion()); err != nil || b.state.Snapshot().Format != 2 {
		t.Errorf("after the upgrade: %v", err)
	}
}

func TestAJumpOfTheClockRemovesNoToken(t *testing.T) {
	b := newBench(t)
	b.must(plan.Command{Upgrade: &plan.Upgrade{Nodes: []string{"a", "b"}}})
	b.must(plan.Command{PutToken: &plan.PutToken{Token: catalog.Token{ID: "soon", ExpiresAt: b.now.Add(time.Hour)}}})
	b.now = b.now.AddDate(1, 0, 0)
	hours := 0
	for ; b.state.Tokens.Len() > 0; hours++ {
		b.must(plan.Command{})
		b.now = b.now.Add(time.Hour)
	}
	// A cluster that stays at the new time catches up with it at twice the speed.
	if want := 30 * 24 / 2; hours < want-1 || hours > want+1 {
		t.Errorf("the token went after %d hours, want about %d", hours, want)
	}
}
