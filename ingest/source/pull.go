package source

import (
	"context"
	"time"

	"github.com/cespare/xxhash/v2"

	"dossier/catalog"
	"dossier/ingest/convert"
	"dossier/ingest/format"
	"dossier/model"
)

// A pull with a cursor reads only the rows at and above a bound, and the diff drops those that the table has already.
// A row shows when its transaction commits, which may be long after it got its value. So the bound must lag behind the highest value:
//
//  1. Before its snapshot, a pull takes the horizon: the time at which the oldest open transaction began, or else the pull itself.
//  2. It reads the rows from the bound up, and those whose cursor is null.
//  3. If there is a candidate for the next bound, it becomes the bound once the horizon, less the overlap, is past the time at which it was seen.
//     All transactions that could still commit a lower value have ended by then. Until then, the candidate stays.
//  4. A new candidate is the highest plausible value in the snapshot, less the overlap if it is a time.
//     It comes from the table's own values and never from a clock, since a copy of another database gets its rows late.
//  5. No bound finds a delete, or a change whose value is too low. So from time to time a pull compares all rows.
//
// For example, with a sequence as the cursor and no overlap. Transaction T takes 8 at 10:00, and commits at 10:25, after 9 has:
//
//	pull     horizon    reads             then bound    candidate
//	10:10    10:00      all, up to 9      none          9, seen at 10:10
//	10:20    10:00      all, up to 9      none          the same, since T is open
//	10:30    10:30      all, now with 8   9             9, seen at 10:30
//	10:40    10:40      from 9 up         9             9, seen at 10:40

// PullPosition is how far the pulls of a database's table have come.
type PullPosition struct {
	// Low is the bound, or "" while all is read.
	Low string `json:"low,omitempty"`
	// Candidate is the next bound, as the table gave it at CandidateAt.
	Candidate   string    `json:"ripening,omitempty"`
	CandidateAt time.Time `json:"ripening_at,omitzero"`

	// ComparedAt is when all rows were last read. An earlier release sets Recheck to have that done at once.
	ComparedAt time.Time `json:"compared_at,omitzero"`
	Recheck    bool      `json:"recheck,omitempty"`
	// Digest stands for all rows of a table without a key.
	Digest uint64 `json:"digest,omitempty"`
}

// comparisonDue also distrusts a time far ahead, so that a clock that was once wrong does not put comparisons off.
func (at *PullPosition) comparisonDue(now time.Time, every time.Duration) bool {
	return at.Recheck || now.Sub(at.ComparedAt).Abs() >= every
}

// Ripen is step 3. It reports whether a new candidate is wanted.
func (at *PullPosition) Ripen(horizon time.Time, overlap time.Duration) bool {
	if at.Candidate != "" {
		if !horizon.Add(-overlap).After(at.CandidateAt) {
			return false
		}
		at.Low = at.Candidate
	}
	return true
}

// Shown is the position as a person sees it.
func (at *PullPosition) Shown(cursor string) string {
	if at.Low == "" {
		return "all rows"
	}
	return cursor + " >= " + at.Low
}

// Rows is a database's table, as one pull sees it.
type Rows struct {
	// Names are those of a line's fields.
	Names []string
	// Read gives each row as a line of PostgreSQL's COPY: those from a bound up, or with "" all. It is called once.
	Read func(low string, each func(line []byte)) error
	// HasUniqueKey says that the database ensures that no key is repeated, so that a first pull needs no diff.
	HasUniqueKey bool
}

// Pull adds what differs between the rows and the table. It returns the table's position, whose bound the caller then moves.
func (a *Assignment) Pull(ctx context.Context, t *Table, rows Rows, startedAt time.Time) (at PullPosition, err error) {
	known := t.Position(&at)
	files := a.NewFiles(ctx, t, catalog.Rows, format.CopyLine(rows.Names))
	switch {
	case t.Mode == model.Append:
		err = pullKeyless(t, rows, files, &at, known)
	case a.Stored(t.ID).Latest == 0 && rows.HasUniqueKey:
		at = PullPosition{ComparedAt: startedAt}
		err = rows.Read("", files.Add)
		files.Close()
	case at.Low == "" || at.comparisonDue(startedAt, t.From.CompareEvery):
		at.ComparedAt, at.Recheck = startedAt, false
		err = a.pullChanges(ctx, t, rows, files, "")
	default:
		err = a.pullChanges(ctx, t, rows, files, at.Low)
	}
	return at, err
}

// pullKeyless replaces the table if anything in it has changed.
func pullKeyless(t *Table, rows Rows, files *Files, at *PullPosition, known bool) error {
	var digest uint64
	files.Add(nil) // an empty table still needs a file, to replace the old rows
	err := rows.Read("", func(line []byte) { digest += xxhash.Sum64(line); files.Add(line) })
	if known && digest == at.Digest {
		t.Discard()
		return err
	}
	files.Close()
	t.SetWhole()
	at.Digest = digest
	return err
}

func (a *Assignment) pullChanges(ctx context.Context, t *Table, rows Rows, files *Files, low string) error {
	differ := a.Convert.NewDiffer(a.Work(ctx), t.Table, rows.Names)
	defer differ.Close()
	if err := rows.Read(low, differ.Add); err != nil {
		return err
	}
	gone := a.NewFiles(ctx, t, catalog.Gone, differ.GoneHeader())
	err := differ.Drain(convert.DiffOptions{
		Stored: a.Stored(t.ID).Indexes[model.KeyIndex], Dead: a.Stored(model.DeadLettersID(t.ID)).History,
		Complete: low == "", Changed: files.Add, Gone: gone.Add,
	})
	files.Close()
	gone.Close()
	t.SetCompared(differ.Compared)
	return err
}
