package state

import (
	"reflect"

	"dossier/catalog"
)

// Files returns, by name, every lake file that any record lists. It finds
// them by type, so a new field cannot be forgotten and its files swept.
func (s *State) Files() map[string]catalog.File {
	names := map[string]catalog.File{}
	for name, c := range s.collections() {
		if name != "models" { // they list no files, and their trees point back up
			c.each(func(record any) { collectFiles(reflect.ValueOf(record), names) })
		}
	}
	return names
}

// FilesOf is Files for some records.
func FilesOf(records ...any) map[string]catalog.File {
	names := map[string]catalog.File{}
	for _, record := range records {
		collectFiles(reflect.ValueOf(record), names)
	}
	return names
}

func collectFiles(v reflect.Value, names map[string]catalog.File) {
	switch v.Kind() {
	case reflect.Pointer:
		if !v.IsNil() {
			collectFiles(v.Elem(), names)
		}
	case reflect.Slice, reflect.Map:
		if v.Type().Elem().Kind() != reflect.Uint8 {
			for _, element := range v.Seq2() {
				collectFiles(element, names)
			}
		}
	case reflect.Struct:
		if v.Type() == reflect.TypeFor[catalog.File]() {
			if file := v.Interface().(catalog.File); file.Name != "" && file.Gone == "" {
				names[file.Name] = file
			}
			return
		}
		for field, value := range v.Fields() {
			if field.IsExported() {
				collectFiles(value, names)
			}
		}
	default:
	}
}
