package catalog

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"
)

// Restrict makes a record or a command fit an earlier version of the state, which older members still run.
//
// Such a member would silently drop a field that it does not know. So every field that came after version 1 has a tag:
//
//	`since:"2"`          the value cannot be expressed before version 2, and Restrict refuses it
//	`since:"2,optional"` the cluster can do without it, and Restrict clears it
//
// The argument is a pointer. Only fields that are set and too new are written to.
func Restrict(pointer any, stateVersion int) error {
	_, err := restrict(reflect.ValueOf(pointer), stateVersion)
	return err
}

// Since reads a field's tag.
func Since(field reflect.StructField) (stateVersion int, optional bool) {
	number, option, _ := strings.Cut(field.Tag.Get("since"), ",")
	stateVersion, _ = strconv.Atoi(number) // a field without a tag is of version 1
	return max(1, stateVersion), option == "optional"
}

// IsStored reports whether a field is part of its struct's JSON.
func IsStored(field reflect.StructField) bool {
	return (field.IsExported() || field.Anonymous) && field.Tag.Get("json") != "-"
}

func restrict(v reflect.Value, stateVersion int) (changed bool, err error) {
	visit := func(inner reflect.Value) (innerChanged bool) {
		if err == nil {
			innerChanged, err = restrict(inner, stateVersion)
		}
		changed = changed || innerChanged
		return innerChanged
	}
	switch v.Kind() {
	case reflect.Pointer:
		if !v.IsNil() {
			visit(v.Elem())
		}
	case reflect.Slice:
		for i := 0; i < v.Len() && v.Type().Elem().Kind() != reflect.Uint8; i++ {
			visit(v.Index(i))
		}
	case reflect.Map:
		for key, element := range v.Seq2() {
			own := reflect.New(element.Type()).Elem() // a map's element cannot be changed in place
			own.Set(element)
			if visit(own) {
				v.SetMapIndex(key, own)
			}
		}
	case reflect.Struct:
		for field, value := range v.Fields() {
			switch since, optional := Since(field); {
			case !IsStored(field) || value.IsZero():
			case since <= stateVersion:
				visit(value)
			case optional:
				value.SetZero()
				changed = true
			default:
				return changed, TooNew(field)
			}
		}
	default:
	}
	return changed, err
}

// TooNew is the refusal of a field that some member does not know yet.
func TooNew(field reflect.StructField) error {
	name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
	return fmt.Errorf("`%s` needs a newer format than some member knows; upgrade every node, or remove those that are gone, and see `dossier status`",
		strings.ReplaceAll(name, "_", "-"))
}
