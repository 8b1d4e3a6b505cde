// Package erase finds the delivered files that hold people who are being erased, and takes those people out of rows in quarantine.
//
// A file holds them if it has brought one of their rows. Where history cannot tell, as for a file that was rejected, the file is searched for
// their keys and values. One that cannot be searched counts as holding them, so a doubt costs an original and never leaves a person behind.
package erase

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"slices"

	"github.com/ProtonMail/go-crypto/openpgp"

	"dossier/catalog"
	"dossier/ingest/quarantine"
	"dossier/ingest/unwrap"
	"dossier/model"
	"dossier/model/erased"
	"dossier/model/value"
	"dossier/storage/lake"
	"dossier/storage/ledger"
)

// Search looks at deliveries one by one. What it finds is valid only if the archive's workspace has not failed.
type Search struct {
	Archive ledger.Reader
	Model   *model.Model
	List    *erased.List
	Words   *erased.Words
	// IsShared says whether someone else has one of the words too.
	IsShared func(word string) bool
	// DryRun leaves Quarantines empty, and writes nothing to the lake.
	DryRun bool
	// WithRows has, by delivery, the numbers of the files that have brought their rows. WithLetters has those that have brought any dead letter.
	WithRows, WithLetters map[uint64][]int
	Limits                catalog.Limits
	Keys                  openpgp.EntityList

	// Holding says, by SHA-256, whether each file that has been looked at holds them. Files with the same bytes share their fate.
	Holding map[string]bool
	// Quarantines has, by the names of the old files, those without their rows' values. BadRows counts those rows.
	Quarantines map[string]catalog.File
	BadRows     int64
}

// Delivery looks at all of a delivery's files.
func (s *Search) Delivery(d *catalog.Delivery) {
	for i, part := range d.Parts {
		if !s.mayBeTheirs(part) {
			continue
		}
		hasBadRows := s.eraseQuarantine(part)
		switch {
		case hasBadRows || slices.Contains(s.WithRows[d.ID], i):
			s.Holding[part.SHA256] = true
		case d.Commit == 0 || !d.RevertedAt.IsZero() || d.Status == catalog.Reverted || slices.Contains(s.WithLetters[d.ID], i):
			s.Part(part)
		}
	}
}

// mayBeTheirs is true too of a file whose table is not known, or no longer.
func (s *Search) mayBeTheirs(part catalog.Part) bool {
	t := s.Model.TableByID(part.Table)
	isInSubject := func(t *model.Table) bool { return s.Model.HoldingsIn(t.ID) != nil }
	return t == nil || part.Wrapped || isInSubject(t) || slices.ContainsFunc(s.Model.FileSharers(t), isInSubject)
}

// Part searches a file whose rows history may lack.
func (s *Search) Part(part catalog.Part) {
	if _, known := s.Holding[part.SHA256]; known || part.Raw.Gone != "" || !s.mayBeTheirs(part) {
		return
	}
	work := s.Archive.Work
	raw, err := s.Archive.Open(part.Stored())
	if err == nil {
		defer raw.Close()
		options := unwrap.Options{Limits: s.Limits, TempFile: work.TempFile, Keys: s.Keys}
		err = unwrap.Read(raw, catalog.Input{Name: part.Name, Raw: part.Raw, Unwrapped: part.Unwrapped}, options, func(m *unwrap.Member) error {
			found, err := s.Words.MayBeIn(m)
			if found {
				return errFound
			}
			return err
		})
	}
	holds := errors.Is(err, errFound) || errors.As(err, new(*catalog.Problem)) || errors.As(err, new(*lake.DamageError))
	if holds || !work.Failed(err) {
		s.Holding[part.SHA256] = holds
	}
}

var errFound = errors.New("the file may hold them")

// eraseQuarantine reports whether any of the part's bad rows is theirs.
func (s *Search) eraseQuarantine(part catalog.Part) bool {
	if part.Quarantine.Name == "" || s.Quarantines[part.Quarantine.Name].Name != "" {
		return part.Quarantine.Name != ""
	}
	work, t := s.Archive.Work, s.Model.TableByID(part.Table)
	local, err := work.TempFile()
	if work.Failed(err) {
		return false
	}
	defer local.Close()
	out, judge, found := bufio.NewWriter(local), s.List.Judge(s.Model, part.Table), int64(0)
	readErr := quarantine.Read(s.Archive, part.Quarantine, func(e *quarantine.Entry) bool {
		if s.isTheirs(judge, t, e) {
			e.Erase()
			found++
		}
		err = e.Write(out, work.StateVersion)
		return err == nil
	})
	file := catalog.File{}
	switch {
	case errors.As(readErr, new(*lake.DamageError)) && work.Err() == nil:
		// Nobody can read it, and its bytes may have them. Without the original, nothing needs it.
		found, err = part.Quarantine.Rows, local.Truncate(0)
	case work.Failed(cmp.Or(readErr, err, out.Flush())) || found == 0:
		return false
	}
	if s.DryRun {
		return true
	}
	if !work.Failed(err) {
		file, err = work.Save(local)
	}
	file.Rows = part.Quarantine.Rows
	s.Quarantines[part.Quarantine.Name] = file
	s.BadRows += found
	return !work.Failed(err)
}

// isTheirs goes by the row's own columns if they can be read. In a bad row those may have slipped, so it also looks for their values.
func (s *Search) isTheirs(judge *erased.Judge, t *model.Table, e *quarantine.Entry) bool {
	verdict := erased.InDoubt
	if judge != nil && e.Row == nil {
		parser := value.Parser{Exact: true, DecimalMark: '.'}
		verdict = judge.Verdict(func(dst []byte, c *model.Column) ([]byte, erased.Presence) {
			at := slices.IndexFunc(e.Names, func(name string) bool { return t.Column(name) == c })
			if at < 0 || len(e.Values[at]) == 0 {
				return dst, erased.Unknown
			}
			field, err := parser.Append(nil, c.Type, e.Values[at])
			if err != nil {
				return dst, erased.Unknown
			}
			return value.AppendText(dst, c.Type, field), erased.Present
		})
	}
	return verdict == erased.Theirs || (verdict != erased.Others && s.Words.PointTo(bytes.Join(append(e.Values, e.Row), []byte("\n")), s.IsShared))
}
