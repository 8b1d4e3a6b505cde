package convert

import (
	"bufio"
	"cmp"
	"fmt"
	"os"

	"dossier/catalog"
	"dossier/ingest/quarantine"
	"dossier/model"
	"dossier/storage/ledger"
	"dossier/storage/table"
)

// Where a bad row rejects its delivery, the rest are only counted, up to this many, so that a wholly wrong file is refused at once.
const maxCounted = 1000

// badRows counts a part's bad rows, and sets them aside if its table says so.
type badRows struct {
	work  *table.Workspace
	limit model.BadRowLimit
	first *catalog.Problem
	good  int64
	local *os.File
	out   *bufio.Writer
	// earlier has the locations of the rows that were set aside when the part was first read. They may have been sent again since.
	earlier map[int64]bool
	// earlierLost says that the list of those is lost, so whatever cannot be read now is taken for one of them.
	earlierLost bool
}

func (b *badRows) start(p *part, archive ledger.Reader) error {
	b.work = p.work
	if p.input.ReadUnder == 0 {
		b.limit = p.table.Quarantine
	}
	if p.input.Quarantine.Name == "" {
		return nil
	}
	b.earlierLost = p.GivenUp != nil && p.GivenUp(p.input.Quarantine.Name)
	if b.earlierLost {
		return nil
	}
	b.earlier = map[int64]bool{}
	return quarantine.Read(archive, p.input.Quarantine, func(e *quarantine.Entry) bool {
		b.earlier[e.Location] = true
		return true
	})
}

func (b *badRows) wasSetAside(location int64) bool { return b.earlier != nil && b.earlier[location] }

// rejects reports whether the delivery is sure to be rejected: it has a bad row, and its table has no quarantine.
func (b *badRows) rejects() bool { return b.first != nil && b.limit.Rows == 0 }

// add counts a bad row, and returns an error if reading should stop. It calls fill only for a row that goes to quarantine.
func (b *badRows) add(entry quarantine.Entry, fill func(*quarantine.Entry)) (err error) {
	if b.earlierLost {
		return nil
	}
	b.first = cmp.Or(b.first, new(*entry.Problem))
	b.first.BadRows++
	switch {
	case b.rejects() && b.first.BadRows == maxCounted:
		return b.first
	case b.rejects():
		return nil
	case b.first.BadRows > b.limit.Rows:
		return b.tooMany()
	case b.local == nil:
		if b.local, err = b.work.TempFile(); err != nil {
			return err
		}
		b.out = bufio.NewWriter(b.local)
	}
	fill(&entry)
	return entry.Write(b.out, b.work.StateVersion)
}

func (b *badRows) tooMany() error {
	b.first.Reason += fmt.Sprintf(" (this is the first of more bad rows than the table's max_bad_rows, %s, lets it set aside)", b.limit)
	return b.first
}

// finish saves the part's quarantine, or returns the problem that rejects its delivery.
func (b *badRows) finish() (catalog.File, error) {
	switch {
	case b.first == nil:
		return catalog.File{}, nil
	case b.rejects() || b.good == 0:
		return catalog.File{}, b.first
	case b.limit.Percent > 0 && float64(b.first.BadRows)*100 > b.limit.Percent*float64(b.first.BadRows+b.good):
		return catalog.File{}, b.tooMany()
	}
	if err := b.out.Flush(); err != nil {
		return catalog.File{}, err
	}
	file, err := b.work.Save(b.local)
	file.Rows = b.first.BadRows
	return file, err
}
