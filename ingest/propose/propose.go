// Package propose reads a set of files, or a database's catalog, and proposes the whole model for them, with a comment wherever it is unsure.
//
// For files, [Model] takes these steps. [Database] gets the types, keys and links from the catalog instead.
//
//  1. Group the files into series by their names. Each has one table, or one for each sheet, list of elements or type of record.
//  2. Read every row, and rule out each type that a value does not fit. The parser that loads files decides that.
//  3. Choose a key for each table, and find the links between tables, from names and values.
//  4. Choose a root table, and nest the others below it as a document.
//  5. Read the files under that model as a delivery would, and apply the remedies that its problems name.
//
// [Sender] takes steps 1 to 3, matches the columns to those of a model that exists, and then takes step 5.
//
// Invariants:
//   - What is proposed loads its own files without losing a row, or it comes with an error that says why not.
//   - A column that may be PII is marked, and one that may be unique only by chance is no key.
package propose

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"dossier/model"
	"dossier/model/parse"
)

// File is one to read, and the name that `load` would give it.
type File struct{ Path, Name string }

// Input is what a proposal is made from. With a copybook it needs no files, though they make it surer.
type Input struct {
	Files []File
	// Copybook is the text of one, and CopybookName its file's name.
	Copybook, CopybookName string
}

// table is what one kind of record shows.
type table struct {
	*series
	name, description string
	// A table of a database has its source and its name there, and no files.
	source  *database
	object  string
	format  model.Format
	records model.Records
	columns []*column
	index   columnIndex
	// parent is the table whose records enclose these, and inherited has this one's columns for that one's key.
	parent    *table
	inherited []*column
	// rows counts them all. The first sampled of them are kept as hashes.
	rows, sampled int64
	sampleIsFull  bool
	// notes are what a person should check.
	notes []string

	key []*column
	// keyHashes has each row's, in order, if the key has several columns.
	keyHashes []uint64
	links     []*link
}

func (t *table) note(text string, args ...any) {
	if note := fmt.Sprintf(text, args...); !slices.Contains(t.notes, note) {
		t.notes = append(t.notes, note)
	}
}

// Model returns YAML that passes the model's check, unless no file could be read. The error says which files that does not load.
func Model(ctx context.Context, in Input) (yaml string, _ error) {
	tables, unread := study(in)
	if len(tables) == 0 {
		return "", unread
	}
	yaml, unloaded := prove(ctx, proposal{
		tables: tables,
		write:  func() string { return write(tables, chooseDocument(tables)) },
		parse: func(yaml string) (*model.Model, error) {
			return parse.Model([]model.File{{Name: "model.yaml", Text: yaml}}, nil)
		},
	})
	return yaml, errors.Join(unread, unloaded)
}

// study is steps 1 to 3.
func study(in Input) (tables []*table, unread error) {
	all, unread := group(in.Files)
	if unread != nil {
		unread = fmt.Errorf("some files are left out: %w", unread)
	}
	book, err := readCopybook(in)
	if err != nil {
		return nil, err
	}
	if len(in.Files) == 0 {
		all = []*series{{stem: stemOf(in.CopybookName)}}
	}
	for i, err := range inParallel(all, func(s *series) error { return s.findTables(book) }) {
		if err != nil {
			unread = errors.Join(unread, fmt.Errorf("%s is left out: %w", all[i].stem, err))
		}
	}
	for _, s := range all {
		for _, t := range s.tables {
			t.name = unusedTable(t.name, tables)
			tables = append(tables, t)
		}
	}
	if book != nil && !slices.ContainsFunc(tables, func(t *table) bool { return t.hasCopybook }) {
		return nil, errors.Join(
			unread,
			fmt.Errorf("%s fits none of the files; check that it is theirs, and that they were sent in binary mode", in.CopybookName),
		)
	} else if len(tables) == 0 {
		return nil, errors.Join(unread, errors.New("no file could be read as a table"))
	}
	return tables, errors.Join(unread, findLinks(tables))
}

func inParallel(all []*series, do func(*series) error) []error {
	failures := make([]error, len(all))
	var work errgroup.Group
	work.SetLimit(runtime.GOMAXPROCS(0))
	for i, s := range all {
		work.Go(func() error { failures[i] = do(s); return nil })
	}
	_ = work.Wait() // each has its own place for an error
	return failures
}
