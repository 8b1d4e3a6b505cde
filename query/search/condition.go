package search

import (
	"slices"
	"strings"

	"dossier/model"
	"dossier/model/value"
)

// Meets reports whether, for each condition, some value in the document meets it.
func Meets(d *model.Document, when []model.Condition, body []byte) bool {
	return !slices.ContainsFunc(when, func(c model.Condition) bool {
		path, met := strings.Split(c.Path, "."), false
		_, column := d.At(path)
		test, _ := value.NewTest(column.Type, c) // the model's check has refused a value of another type
		walk(body, path, func(found []byte) {
			field, err := value.ParseShown(column.Type, textOf(found))
			met = met || (err == nil && test.Holds(field))
		})
		return !met
	})
}
