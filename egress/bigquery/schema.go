package bigquery

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	bq "cloud.google.com/go/bigquery"

	"dossier/egress"
	"dossier/model"
)

type column = egress.TableColumn

// Every row has these first: a digest of its key, its batch, and whether it removes the key.
var ownColumns = []egress.Column{
	{Name: "_key", Type: model.Type{Kind: model.Text}},
	{Name: "_batch", Type: model.Type{Kind: model.Bigint}},
	{Name: "_removed", Type: model.Type{Kind: model.Boolean}},
}

func fileColumns(columns []column) []egress.Column {
	all := slices.Clone(ownColumns)
	for _, c := range columns {
		all = append(all, c.Column)
	}
	return all
}

var (
	unsafe   = regexp.MustCompile(`\W`)
	reserved = regexp.MustCompile(`(?i)^(\d|_(table_|file_|partition|row_timestamp|_root__|colidentifier|change_)|_(key|batch|removed|rank)$)`)
)

// safeName is the name itself where BigQuery allows that. Otherwise it ends in an ID, so that no two names become the same.
func safeName(name string, id int, taken func(string) bool) string {
	safe := fmt.Sprintf("%.250s", unsafe.ReplaceAllString(name, "_"))
	if reserved.MatchString(safe) {
		safe = "c" + safe
	}
	for first := safe != name; first || taken(safe); first = false {
		safe = fmt.Sprint(safe, "_", max(id, 0))
	}
	return safe
}

// fieldOf keeps JSON as a string, since BigQuery's own type may round its numbers.
func fieldOf(c egress.Column) *bq.FieldSchema {
	kinds := map[model.Kind]bq.FieldType{
		model.Bigint: bq.IntegerFieldType, model.Decimal: bq.NumericFieldType, model.Double: bq.FloatFieldType, model.Boolean: bq.BooleanFieldType,
		model.Date: bq.DateFieldType, model.Timestamp: bq.TimestampFieldType, model.Timestamptz: bq.TimestampFieldType,
	}
	field := &bq.FieldSchema{Name: c.Name, Type: cmp.Or(kinds[c.Type.Kind], bq.StringFieldType)}
	if c.Type.Scale > 9 || c.Type.Precision-c.Type.Scale > 29 {
		field.Type = bq.BigNumericFieldType
	}
	return field
}

// viewOf gives each key's latest row. A time without a zone loads only as TIMESTAMP, so the view makes it a DATETIME again.
func viewOf(table string, columns []column, tieBreak string) string {
	var selected []string
	for _, c := range columns {
		selected = append(selected, "`"+c.Name+"`")
		if c.Type.Kind == model.Timestamp {
			selected[len(selected)-1] = fmt.Sprintf("DATETIME(`%s`) AS `%[1]s`", c.Name)
		}
	}
	return fmt.Sprintf("SELECT %s\n"+
		"FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY _key ORDER BY _batch DESC%s) AS _rank FROM `%s`)\n"+
		"WHERE _rank = 1 AND NOT _removed",
		strings.Join(append(selected, "_key"), ", "), tieBreak, table)
}
