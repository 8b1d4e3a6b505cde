package parse

import (
	"cmp"
	"math"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"dossier/model"
)

const defaultMaxBadRows = 1000

func (r *reader) table(e entry) *model.Table {
	t := &model.Table{Name: r.scalar(e.key), Mode: model.Upsert, DeclaredAt: r.position(e.key)}
	what, badRows := "table "+t.Name, "reject"
	known := settings{
		"description": r.text(&t.Description),
		"was":         r.text(&t.Was),
		"key":         r.list(&t.Key),
		"version":     r.text(&t.Version),
		"deleted":     r.text(&t.Deleted),
		"mode":        r.text((*string)(&t.Mode)),
		"files":       r.text(&t.Files),

		"bad_rows":     r.text(&badRows),
		"checks":       r.checks(t),
		"retain":       func(n *yaml.Node) { t.Retain = r.retention(n, what) },
		"valid":        r.validity(t),
		"max_bad_rows": func(n *yaml.Node) { t.Quarantine = r.badRowLimit(n) },
		"from":         func(n *yaml.Node) { t.From = r.sourceTable(n, what) },
		"format":       func(n *yaml.Node) { t.Format = r.format(n, "the format of "+what) },
		"columns": func(n *yaml.Node) {
			for _, e := range r.entries(n, "the columns of "+what) {
				t.Columns = append(t.Columns, r.column(e))
			}
		},
	}
	records := r.withRecords(known)
	r.read(e.value, what, known)
	// In a replace table, replace_by narrows what a file replaces. In any other it has the file replace groups.
	if own := records(); own != nil && t.Mode == model.Replace {
		t.ReplaceBy, own.ReplaceBy = own.ReplaceBy, nil
	}
	t.Records = records()
	switch {
	case badRows == "quarantine":
		t.Quarantine = cmp.Or(t.Quarantine, model.BadRowLimit{Rows: defaultMaxBadRows})
	case badRows != "reject":
		r.fail(e.key, "%s: bad_rows is reject or quarantine, not %q", what, badRows)
	case t.Quarantine.Rows > 0:
		r.fail(e.key, "%s: max_bad_rows needs `bad_rows: quarantine`", what)
	}
	return t
}

func (r *reader) validity(t *model.Table) func(*yaml.Node) {
	return func(n *yaml.Node) {
		v := &model.Validity{}
		r.read(n, "valid", settings{"from": r.text(&v.From), "before": r.text(&v.Before), "through": r.text(&v.Through)})
		if len(v.Columns()) == 0 || (v.Before != "" && v.Through != "") {
			r.fail(n, "write `valid: {from: COLUMN, before: COLUMN}`, or `through` for `before` if the last day counts")
		}
		t.Valid = v
	}
}

func (r *reader) retention(n *yaml.Node, what string) (retain model.Retention) {
	if n.Kind == yaml.ScalarNode && !isNull(n) {
		r.fail(n, "%s: say what is kept for how long, as in `retain: {originals: 90d, history: 7y}`", what)
		return retain
	}
	r.read(n, "retain of "+what, settings{"originals": r.retained(&retain.Originals), "history": r.retained(&retain.History)})
	if retain.History != 0 && retain.Originals > retain.History {
		r.fail(n, "%s: its originals have the same rows as its history, so they cannot be kept for longer; shorten `originals`", what)
	}
	return retain
}

// retained refuses minutes, since whoever writes 6m here means months, and would lose them for good.
func (r *reader) retained(into *time.Duration) func(*yaml.Node) {
	return func(n *yaml.Node) {
		var err error
		*into, err = model.ParsePeriod(r.scalar(n))
		if err != nil || strings.HasSuffix(n.Value, "m") {
			r.fail(n, "%q is not a period to keep things for; write it in years, days or hours, such as 7y, 183d for six months, or 12h", n.Value)
		}
	}
}

func (r *reader) badRowLimit(n *yaml.Node) model.BadRowLimit {
	number, percent := strings.CutSuffix(r.scalar(n), "%")
	limit, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	switch {
	case err != nil || !(limit > 0) || limit > model.MostBadRows || (percent && limit > 100): // NaN is not above 0 either
		r.fail(n, "max_bad_rows: give a number of rows up to %d, or a share such as 5%%", model.MostBadRows)
		return model.BadRowLimit{}
	case percent:
		return model.BadRowLimit{Rows: model.MostBadRows, Percent: limit}
	}
	return model.BadRowLimit{Rows: int64(math.Ceil(limit))}
}

func (r *reader) column(e entry) *model.Column {
	c := &model.Column{Name: r.scalar(e.key), DeclaredAt: r.position(e.key)}
	readType := func(n *yaml.Node) {
		var err error
		if c.Type, err = model.ParseType(r.scalar(n)); err != nil {
			r.fail(n, "column %s: %v", c.Name, err)
		}
	}
	if e.value.Kind == yaml.ScalarNode && !isNull(e.value) {
		readType(e.value)
		return c
	}
	r.read(e.value, "column "+c.Name, settings{
		"description": r.text(&c.Description),
		"type":        readType,
		"pii":         func(n *yaml.Node) { c.SaysPII = true; r.flag(&c.PII)(n) },
		"optional":    r.flag(&c.Optional),
		"drop":        r.flag(&c.Drop),
		"null_if":     r.list(&c.NullIf),
		"epoch":       r.choice(&c.Epoch, "s", "ms", "us", "ns"),
		"from":        func(n *yaml.Node) { c.From = r.field(n) },
	})
	return c
}
