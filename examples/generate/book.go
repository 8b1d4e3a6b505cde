package main

import (
	"encoding/csv"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"dossier/model"
)

// today is fixed, so that the files do not depend on when they are made.
var today = time.Date(2026, time.June, 30, 0, 0, 0, 0, time.UTC)

// book is the files being written, one for each table.
type book struct {
	*rand.Rand
	files  []*os.File
	tables map[string]*csv.Writer
	ids    map[string]int
	// staff is how many there are of agents, adjusters and suppliers each.
	staff int
}

func newBook(modelPath, folder string, seed uint64) (*book, error) {
	files, err := model.ReadFiles(modelPath)
	if err != nil {
		return nil, err
	}
	m, err := model.Parse(files)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(folder, 0o750); err != nil {
		return nil, err
	}
	b := &book{Rand: rand.New(rand.NewPCG(seed, 0)), tables: map[string]*csv.Writer{}, ids: map[string]int{}}
	for _, t := range m.Tables {
		file, err := os.Create(filepath.Join(folder, t.Name+".csv"))
		if err != nil {
			return nil, errors.Join(err, b.close())
		}
		b.files, b.tables[t.Name] = append(b.files, file), csv.NewWriter(file)
		var header []any
		for _, c := range t.Columns {
			header = append(header, c.Name)
		}
		b.row(t.Name, header...)
	}
	return b, nil
}

// pence is an amount of money.
type pence int

func (p pence) String() string { return fmt.Sprintf("%d.%02d", p/100, p%100) }

// row takes values in the order of the table's columns.
func (b *book) row(table string, values ...any) {
	record := make([]string, len(values))
	for i, value := range values {
		record[i] = fmt.Sprint(value)
	}
	_ = b.tables[table].Write(record) // close reports the first error
}

// identified is row for a table whose first column counts up. It returns that ID.
func (b *book) identified(table string, values ...any) int {
	b.ids[table]++
	b.row(table, append([]any{b.ids[table]}, values...)...)
	return b.ids[table]
}

func (b *book) close() (err error) {
	for _, table := range b.tables {
		table.Flush()
		err = errors.Join(err, table.Error())
	}
	for _, file := range b.files {
		err = errors.Join(err, file.Close())
	}
	return err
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
