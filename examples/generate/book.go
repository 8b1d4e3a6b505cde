package main

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"dossier/model"
	"dossier/model/parse"
)

// today is fixed, so that the files do not depend on when they are made.
var today = time.Date(2026, time.June, 30, 0, 0, 0, 0, time.UTC)

// book is the files being written, one for each table that gets a row.
type book struct {
	*rand.Rand
	model  *model.Model
	folder string
	files  []*os.File
	tables map[string]*csv.Writer
	err    error

	ids map[string]int
	// staff is how many there are of agents, adjusters and suppliers each.
	staff int
	terms []term // by policy, from 0
}

func newBook(modelPath string, seed uint64) (*book, error) {
	files, err := parse.ReadFiles(modelPath)
	if err != nil {
		return nil, err
	}
	m, err := parse.Model(files, nil)
	return &book{Rand: rand.New(rand.NewPCG(seed, 0)), model: m, ids: map[string]int{}}, err
}

// write puts the rows that fill adds in a folder.
func (b *book) write(folder string, fill func()) error {
	if err := os.MkdirAll(folder, 0o750); err != nil {
		return err
	}
	b.folder, b.files, b.tables = folder, nil, map[string]*csv.Writer{}
	fill()
	for _, table := range b.tables {
		table.Flush()
		b.err = cmp.Or(b.err, table.Error())
	}
	for _, file := range b.files {
		b.err = cmp.Or(b.err, file.Close())
	}
	return b.err
}

func (b *book) startTable(name string) {
	file, err := os.Create(filepath.Join(b.folder, name+".csv"))
	b.err = cmp.Or(b.err, err)
	b.files = append(b.files, file)
	b.tables[name] = csv.NewWriter(file)
	var header []any
	for _, c := range b.model.Table(name).Columns {
		header = append(header, c.Name)
	}
	b.row(name, header...)
}

// pence is an amount of money.
type pence int

func (p pence) String() string { return fmt.Sprintf("%d.%02d", p/100, p%100) }

// row takes values in the order of the table's columns.
func (b *book) row(table string, values ...any) {
	if b.tables[table] == nil {
		b.startTable(table)
	}
	record := make([]string, len(values))
	for i, value := range values {
		record[i] = fmt.Sprint(value)
	}
	_ = b.tables[table].Write(record) // write reports the first error
}

// identified is row for a table whose first column counts up. It returns that ID.
func (b *book) identified(table string, values ...any) int {
	b.ids[table]++
	b.row(table, append([]any{b.ids[table]}, values...)...)
	return b.ids[table]
}

func pick[T any](b *book, choices ...T) T { return choices[b.IntN(len(choices))] }

func (b *book) chance(percent int) bool { return b.IntN(100) < percent }

func (b *book) between(low, high int) int { return low + b.IntN(high-low+1) }

func (b *book) pounds(low, high int) pence { return pence(b.between(low*100, high*100)) }

func (b *book) dayBetween(from, to time.Time) time.Time {
	return from.AddDate(0, 0, b.IntN(1+int(to.Sub(from).Hours()/24)))
}

func date(day time.Time) string { return day.Format(time.DateOnly) }

// during is a moment in the day's office hours.
func (b *book) during(day time.Time) string {
	return day.Add(time.Duration(b.between(8*3600, 18*3600)) * time.Second).Format(time.RFC3339)
}
