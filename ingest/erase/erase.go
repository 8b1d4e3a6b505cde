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
	"dossier/ingest/redact"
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
	// DryRun leaves Quarantines and Redacted empty, and writes nothing to the lake.
	DryRun bool
	// WithRows has the origins of their rows, and WithLetters those of all dead letters.
	WithRows, WithLetters catalog.Origins
	// Expired gives a table's catalog.Expiry.Through, and Applied has the models that have read deliveries, by their versions.
	Expired func(table int) uint64
	Applied map[uint64]*model.Model
	Limits  catalog.Limits
	Keys    openpgp.EntityList

	// Holding says, by SHA-256, whether each file that has been looked at holds them. Files with the same bytes share their fate.
	Holding map[string]bool
	// Quarantines has, by the names of the old files, those without their rows' values. BadRows counts those rows.
	Quarantines map[string]catalog.File
	BadRows     int64
	// Redacted has copies of the files that allow one, by the names of those that they were made from.
	Redacted map[string]catalog.File
}

// Delivery looks at all of a delivery's files.
func (s *Search) Delivery(d *catalog.Delivery) {
	for i, part := range d.Parts {
		if !s.mayBeTheirs(part) {
			continue
		}
		origin, hasBadRows := catalog.Origin{Delivery: d.ID, Part: i}, s.emptyRows(part, s.eraser(part.Table))
		historyMayLack := d.Commit == 0 || !d.RevertedAt.IsZero() || d.Status == catalog.Reverted || d.ID <= s.Expired(part.Table)
		switch lines := s.WithRows[origin]; {
		case hasBadRows || lines != nil:
			s.Holding[part.SHA256] = true
			if !hasBadRows && !historyMayLack {
				s.redact(d, i, lines)
			}
		case historyMayLack || s.WithLetters[origin] != nil:
			s.Part(part)
		}
	}
}

func (s *Search) redact(d *catalog.Delivery, number int, lines []int64) {
	kept, then := d.Parts[number].Kept(), s.Applied[d.Model]
	_, isDone := s.Redacted[kept.Name]
	if s.DryRun || isDone || kept.Gone != "" || d.Received != nil || then == nil || !redact.Suits(then, d.Parts[number].Table, d.Input(number)) {
		return
	}
	if redacted := redact.Lines(s.Archive, kept, lines); redacted.Name != "" {
		s.Redacted[kept.Name] = redacted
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
	kept := part.Kept()
	if _, known := s.Holding[part.SHA256]; known || kept.Gone != "" || !s.mayBeTheirs(part) {
		return
	}
	work := s.Archive.Work
	raw, err := s.Archive.Open(kept)
	if err == nil {
		defer raw.Close()
		options := unwrap.Options{Limits: s.Limits, TempFile: work.TempFile, Keys: s.Keys}
		err = unwrap.Read(raw, catalog.Input{Name: part.Name, Raw: kept, Unwrapped: part.Unwrapped}, options, func(m *unwrap.Member) error {
			found, err := s.Words.MayBeIn(m)
			if found {
				return errFound
			}
			return err
		})
	}
	holds := errors.Is(err, errFound) || errors.As(err, new(*catalog.Problem)) || errors.As(err, new(*lake.DamageError))
	// A redacted copy that lacks them says nothing of another delivery's file with the same SHA-256.
	if holds || (!work.Failed(err) && part.Redacted.Name == "") {
		s.Holding[part.SHA256] = holds
	}
}

var errFound = errors.New("the file may hold them")

// EmptyQuarantine empties all of a part's bad rows.
func (s *Search) EmptyQuarantine(part catalog.Part) {
	s.emptyRows(part, func(e *quarantine.Entry) bool { e.Empty("its file has expired"); return true })
}

// emptyRows copies a part's bad rows, and reports whether empties has chosen any.
func (s *Search) emptyRows(part catalog.Part, empties func(*quarantine.Entry) bool) bool {
	if part.Quarantine.Name == "" || s.Quarantines[part.Quarantine.Name].Name != "" {
		return part.Quarantine.Name != ""
	}
	work := s.Archive.Work
	local, err := work.TempFile()
	if work.Failed(err) {
		return false
	}
	defer local.Close()
	out, found := bufio.NewWriter(local), int64(0)
	readErr := quarantine.Read(s.Archive, part.Quarantine, func(e *quarantine.Entry) bool {
		if empties(e) {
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

// eraser empties the bad rows of a table that are theirs.
func (s *Search) eraser(table int) func(*quarantine.Entry) bool {
	judge, t := s.List.Judge(s.Model, table), s.Model.TableByID(table)
	return func(e *quarantine.Entry) bool {
		isTheirs := s.isTheirs(judge, t, e)
		if isTheirs {
			e.Empty(quarantine.Erased)
		}
		return isTheirs
	}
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
