package snapshot

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"dossier/model"
	"dossier/model/access"
	"dossier/query/lookup"
	"dossier/storage/store"
)

const mostChangesTold = 5

// describe says in one line how a document would change under the job's model. The state keeps that line, so it has no PII by either model.
func (j Job) describe(served, fresh store.Record) string {
	line := j.Document.Name + " " + fresh.Key
	isPlain := func(_ *model.Table, c *model.Column) bool { return !c.PII }
	// That a document has rows in such a part is itself PII.
	parts := slices.Concat(j.Document.Places[1:], j.Served.Places[1:])
	revealing := slices.ContainsFunc(parts, func(p *model.Place) bool { return access.RevealsPII(p, isPlain) })
	if revealing || slices.ContainsFunc(slices.Concat(j.Document.KeyColumns, j.Served.KeyColumns), func(c *model.Column) bool { return c.PII }) {
		line = "one " + j.Document.Name
	}
	switch {
	case served.State == store.Removed:
		return line + ": added"
	case fresh.State == store.Removed:
		return line + ": removed"
	case served.State != store.Live || fresh.State != store.Live || !served.Intact():
		return fmt.Sprintf("%s: from %s to %s", line, served.State, fresh.State)
	}
	changes := lookup.Compare(j.Document, served.Body, fresh.Body)
	var told []string
	for _, c := range changes[:min(len(changes), mostChangesTold)] {
		told = append(told, j.describeChange(c, !revealing))
	}
	if more := len(changes) - len(told); more > 0 {
		told = append(told, fmt.Sprintf("and %d more", more))
	}
	return line + ": " + strings.Join(slices.Compact(told), "; ")
}

var index = regexp.MustCompile(`\[\d+\]`)

func (j Job) describeChange(c lookup.Change, withValues bool) string {
	// The members of a column of JSON are data, so a path is told only as far as a model has it.
	steps := strings.Split(c.Path, ".")
	names := strings.Split(index.ReplaceAllString(c.Path, ""), ".")
	for depth := len(names); depth > 0; depth-- {
		oldPlace, oldColumn := j.Served.At(names[:depth])
		newPlace, newColumn := j.Document.At(names[:depth])
		if oldPlace == nil && newPlace == nil {
			continue
		}
		isShown := func(p *model.Place, column *model.Column) bool { return p == nil || (column != nil && !column.PII) }
		path := strings.Join(steps[:depth], ".")
		showsValues := withValues && depth == len(names) && isShown(oldPlace, oldColumn) && isShown(newPlace, newColumn)
		switch {
		case depth == len(names) && c.After == nil:
			return path + " is removed"
		case c.Before == nil && showsValues:
			return fmt.Sprintf("%s is added, as %.60s", path, []byte(c.After))
		case c.Before == nil && depth == len(names):
			return path + " is added"
		case showsValues:
			return fmt.Sprintf("%s goes from %.60s to %.60s", path, []byte(c.Before), []byte(c.After))
		}
		return path + " changes"
	}
	return "a part changes"
}
