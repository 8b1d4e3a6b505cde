package propose

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"dossier/catalog"
	"dossier/ingest/convert"
	"dossier/ingest/unwrap"
	"dossier/model"
)

// proposal is some YAML that follows from tables, and can be written again once they are mended.
type proposal struct {
	tables []*table
	sender string
	write  func() string
	parse  func(yaml string) (*model.Model, error)
	// origin gives the table whose records fill one of the model. It is nil where they have the same name.
	origin func(name string) *table
}

// prove reads the files under the proposal until they load, or no remedy is left. The YAML then starts by saying so.
func prove(ctx context.Context, p proposal) (yaml string, unloaded error) {
	var open []*series
	for _, t := range p.tables {
		open = slices.Compact(append(open, t.series))
	}
	for yaml = p.write(); len(open) > 0; yaml = p.write() {
		m, err := p.parse(yaml)
		if err != nil {
			unloaded = errors.Join(unloaded, err)
			break
		}
		m.Identify(model.Names{})
		failures, tried := inParallel(open, func(s *series) error { return s.try(ctx, m, p.sender) }), open
		open = nil
		for i, err := range failures {
			if err != nil && p.mend(m, tried[i], err) {
				open = append(open, tried[i])
			} else {
				unloaded = errors.Join(unloaded, err)
			}
		}
		agree(p.tables)
	}
	if unloaded == nil {
		return yaml, nil
	}
	reasons := "# " + strings.Join(strings.FieldsFunc(unloaded.Error(), isLineBreak), "\n# ")
	return "# This does NOT load all its files yet:\n" + reasons + "\n" + yaml, fmt.Errorf("what is proposed does not load all its files yet:\n%w", unloaded)
}

func isLineBreak(r rune) bool { return r < ' ' || r == 0x85 || r == 0x2028 || r == 0x2029 }

// try also fails where two rows of a file have one key, since a delivery would keep only the later.
func (s *series) try(ctx context.Context, m *model.Model, sender string) error {
	return s.eachMember(func(member *unwrap.Member) error {
		keys := map[*model.Table][]uint64{}
		err := convert.Job{Model: m, Limits: catalog.DefaultLimits()}.Try(ctx, sender, member, func(t *model.Table, key []byte) {
			if t.Mode != model.Append && t.Version == "" {
				keys[t] = append(keys[t], xxhash.Sum64(key))
			}
		})
		for _, t := range m.Tables {
			if repeated := len(keys[t]) - len(sortedOnce(keys[t])); repeated > 0 && err == nil {
				err = &catalog.Problem{Table: t.ID, Reason: fmt.Sprintf(
					"%d rows for table %s have the key of an earlier one, and would take its place; check what fills %s",
					repeated,
					t.Name,
					strings.Join(t.Key, ", "),
				)}
			}
		}
		return err
	})
}

// mend reports whether it has changed anything.
func (p proposal) mend(m *model.Model, s *series, err error) (mended bool) {
	problem, isProblem := errors.AsType[*catalog.Problem](err)
	if !isProblem {
		return false
	}
	for _, t := range s.tables {
		blamed := m.TableByID(problem.Table)
		if blamed == nil || (p.origin == nil && blamed.Name == t.name) || (p.origin != nil && p.origin(blamed.Name) == t) {
			mended = t.mendFormat(problem) || (p.origin == nil && t.mendColumns(problem)) || mended
		}
	}
	return mended
}

// remedies has a guess for each setting that a problem may name. set reports whether it was still open.
var remedies = []struct {
	named, note string
	set         func(*model.Format) bool
}{
	{"format.total_rows", "rows that are the totals of those above them are passed over",
		func(f *model.Format) bool { return setOnce(&f.TotalRows, model.SkipRows) }},
	{"format.notes", "the notes below the rows are passed over", func(f *model.Format) bool { return setOnce(&f.Notes, model.SkipRows) }},
	{"format.trim", "spaces around values are taken off, since keys have them", func(f *model.Format) bool { return setOnce(&f.Trim, new(true)) }},
	{"format.widths", "lines with accents seem to be padded by bytes", func(f *model.Format) bool { return setOnce(&f.Widths, model.InBytes) }},
	{"format.quote", "quotes seem to be part of the values", func(f *model.Format) bool { return setOnce(&f.NoQuotes, true) }},
	{"format.merged", "an amount that is merged over several rows counts for the first alone; if each row has it, set merged to repeat",
		func(f *model.Format) bool { return setOnce(&f.Merged, model.MergedOnce) }},
	{"format.years_from", "years have two digits; check that none is before years_from, or a hundred years after it",
		func(f *model.Format) bool { return setOnce(&f.YearsFrom, yearsFrom()) }},
	{"format.nulls to [NULL]", "NULL is taken for no value", func(f *model.Format) bool { return addNull(f, "NULL") }},
	{"spreadsheet's error", "a spreadsheet's errors, such as #N/A, are taken for no value",
		func(f *model.Format) bool {
			return addNull(f, "#N/A", "#NAME?", "#VALUE!", "#REF!", "#DIV/0!", "#NUM!")
		}},
	{"gives the count of rows", "the count of rows is taken to include the header and the trailer",
		func(f *model.Format) bool { return f.TrailerRecord != nil && setOnce(&f.TrailerRecord.CountsAll, true) }},
}

func setOnce[T comparable](setting *T, value T) bool {
	var unset T
	if *setting != unset {
		return false
	}
	*setting = value
	return true
}

func addNull(f *model.Format, words ...string) bool {
	if slices.Contains(f.Nulls, words[0]) {
		return false
	}
	f.Nulls = append(f.Nulls, words...)
	return true
}

// mendFormat applies the remedy that a problem names, and reports whether there was one.
func (t *table) mendFormat(err error) bool {
	problem, isProblem := errors.AsType[*catalog.Problem](err)
	if !isProblem {
		return false
	}
	for _, remedy := range remedies {
		if strings.Contains(problem.Reason, remedy.named) && remedy.set(&t.format) {
			t.note("%s", remedy.note)
			return true
		}
	}
	return strings.Contains(problem.Reason, "format.encoding") && t.guessEncoding()
}

func (t *table) guessEncoding() bool {
	if !setOnce(&t.format.Encoding, "windows-1252") {
		return false
	}
	t.note("the files are not UTF-8, and the encoding is a guess; check names with accents")
	return true
}

var pointOrThousands = regexp.MustCompile(`^-?\d{1,3}[.,]\d{3}$`)

// mendColumns makes text, which loses nothing, of the columns that a problem is about.
func (t *table) mendColumns(problem *catalog.Problem) (mended bool) {
	for _, c := range t.where(func(c *column) bool { return c.typ.Kind != model.Text }) {
		if c.name == problem.Column || (strings.Contains(problem.Reason, "format.decimal") && slices.ContainsFunc(c.examples, pointOrThousands.MatchString)) {
			c.note = fmt.Sprintf("it is text, since as a %s it would be refused: %s", c.typ, problem.Reason)
			c.typ, mended = model.Type{Kind: model.Text}, true
		}
	}
	return mended
}
