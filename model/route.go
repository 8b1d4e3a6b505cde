package model

import (
	"fmt"
	"path"
	"regexp"
	"strings"
)

var (
	packing = regexp.MustCompile(`(\.gz|\.gzip)+$`)
	// What may follow a table's name in a file's: a separator and a digit, then anything, or just an extension.
	afterTableName = regexp.MustCompile(`^([-_. ]\d.*|\.[a-z0-9]+)?$`)
)

// Unpacked is a file's name, folded, without its folder and any .gz.
func Unpacked(name string) string { return packing.ReplaceAllString(Fold(path.Base(name)), "") }

// Route finds the table that a file belongs to, from its name.
func (m *Model) Route(fileName string) (*Table, error) {
	whole, plain := Fold(path.Base(fileName)), Unpacked(fileName)
	byPattern := func(t *Table) bool {
		matchesWhole, _ := path.Match(Fold(t.Files), whole)
		matchesPlain, _ := path.Match(Fold(t.Files), plain)
		return t.Files != "" && (matchesWhole || matchesPlain)
	}
	byStem := func(t *Table) bool {
		rest, found := strings.CutPrefix(plain, Fold(t.Name))
		return found && afterTableName.MatchString(rest)
	}
	for _, matches := range []func(*Table) bool{byPattern, byStem} {
		var names []string
		for _, t := range m.Tables {
			if matches(t) {
				names = append(names, t.Name)
			}
		}
		if len(names) == 1 {
			return m.Table(names[0]), nil
		}
		if len(names) > 1 {
			return nil, fmt.Errorf("%s matches tables %s; name its table, or give the tables `files` patterns that do not overlap",
				fileName, strings.Join(names, " and "))
		}
	}
	return nil, fmt.Errorf("%s matches no table; call it TABLE.csv or TABLE_2026-01-31.csv, give a table a `files` pattern, or name its table (--table)", fileName)
}
