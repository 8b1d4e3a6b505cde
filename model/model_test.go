package model_test

import (
	"reflect"
	"testing"

	"dossier/model"
	"dossier/model/parse"
)

func mustParse(t *testing.T, text string) *model.Model {
	t.Helper()
	m, err := parse.Model([]model.File{{Name: "model.yaml", Text: text}}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// An exported field without a tag would become part of the stored model, and of connectors' digests, unnoticed.
func TestEveryFieldSaysWhetherItIsStored(t *testing.T) {
	seen := map[reflect.Type]bool{reflect.TypeFor[model.Type](): true} // it is stored as text
	var visit func(reflect.Type)
	visit = func(typ reflect.Type) {
		switch kind := typ.Kind(); {
		case kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Map:
			visit(typ.Elem())
		case kind == reflect.Struct && !seen[typ]:
			seen[typ] = true
			for field := range typ.Fields() {
				switch tag := field.Tag.Get("json"); {
				case !field.IsExported() || tag == "-":
				case tag == "" && !field.Anonymous:
					t.Errorf(`%s.%s needs a JSON name, or json:"-"`, typ, field.Name)
				default:
					visit(field.Type)
				}
			}
		}
	}
	visit(reflect.TypeFor[model.Model]())
}
