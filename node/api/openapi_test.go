package api

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"dossier/catalog"
	"dossier/client"
	"dossier/model"
	"dossier/query/lookup"
)

func TestTheOpenAPIFileHasExactlyTheRoutesAndTheirTypes(t *testing.T) {
	var file struct {
		Paths      map[string]map[string]any
		Components struct {
			Schemas map[string]struct{ Properties map[string]any }
		}
	}
	if err := yaml.Unmarshal(openAPI, &file); err != nil {
		t.Fatal(err)
	}
	for _, r := range routes {
		path, method := strings.ReplaceAll(r.pattern, "...", ""), strings.ToLower(r.method)
		operation, found := file.Paths[path][method].(map[string]any)
		if _, open := operation["security"]; !found || open == strings.Contains(path, "/v1/") {
			t.Errorf("%s is missing, or wrong about its token", r.name)
		}
		delete(file.Paths[path], method)
	}
	for path, left := range file.Paths {
		delete(left, "parameters")
		if len(left) > 0 {
			t.Errorf("%s has no route for %v", path, slices.Collect(maps.Keys(left)))
		}
	}
	for _, value := range []any{
		client.Problem{}, client.Delivery{}, client.BadRow{},
		client.Documents{}, client.Keyed{}, client.Versions{}, client.Version{}, client.Changes{}, client.Changed{}, lookup.Change{},
		client.Query{}, client.ResultColumn{}, client.Entry{}, client.EntryColumn{}, client.View{}, client.CheckResult{}, model.Edge{}, model.Point{},
		client.SourceTable{}, client.Steered{}, client.Replica{}, catalog.Batch{},
		client.People{}, client.NewJob{}, client.NewToken{}, client.Session{}, client.Minute{},
	} {
		var names []string
		for _, field := range reflect.VisibleFields(reflect.TypeOf(value)) {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
				names = append(names, name)
			}
		}
		name := reflect.TypeOf(value).Name()
		if listed := slices.Sorted(maps.Keys(file.Components.Schemas[name].Properties)); !slices.Equal(listed, slices.Sorted(slices.Values(names))) {
			t.Errorf("%s has %v, and the file says %v", name, names, listed)
		}
	}
}
