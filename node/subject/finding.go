package subject

import (
	"math"
	"sync"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/state"
	originals "dossier/ingest/erase"
	"dossier/jobs/erase"
	"dossier/model"
	"dossier/model/erased"
	"dossier/model/tuple"
	"dossier/model/value"
	"dossier/storage/ledger"
	"dossier/storage/table"
)

// Finding is what history has of some people. It lasts as long as its workspace.
type Finding struct {
	service *Service
	work    *table.Workspace
	state   *state.State
	list    *erased.List
	words   *erased.Words
	rows    map[*model.Table][]tuple.Fields
	// files has the origins of the rows, and keys the people's, as state.HoldKey spells them.
	files catalog.Origins
	keys  map[string]bool
	// documents gives, by name, the keys of the documents that have had their rows, in order.
	documents func() map[string][]string
}

// find fails the workspace if they have more rows than that. With ownOnly, it leaves out the rows of other people that would go with theirs.
func (svc *Service) find(w *table.Workspace, s *state.State, ownOnly bool, most int, people ...*People) *Finding {
	m := s.Model()
	f := &Finding{
		service: svc, work: w, state: s, words: erased.NewWords(),
		rows: map[*model.Table][]tuple.Fields{}, files: catalog.Origins{}, keys: map[string]bool{},
	}
	var hashes [][]byte
	for _, some := range people {
		hashes = append(hashes, some.hashes)
		for i, key := range some.tuples {
			f.words.AddRow(m, some.Subject.Holdings[0].Table, erased.RootRow(some.Subject, key), tuple.Null)
			f.keys[state.HoldKey(some.Subject.Name, some.Keys[i])] = true
		}
	}
	f.list, f.documents = erased.NewList(svc.Key, hashes...), sync.OnceValue(f.walk)
	if len(hashes) == 0 {
		return f
	}
	count := 0
	for t, row := range erase.Rows(w, m, f.list, s.Table, new([]byte), ownOnly) {
		erase.NoteOrigin(f.files, t, row)
		f.rows[t] = append(f.rows[t], tuple.Fields(nil).Split(row.Append(nil)))
		f.words.AddRow(m, t, row, row[len(t.Stored)+table.Extra])
		count++
		if count > most {
			w.Failed(plan.Refuse(plan.Invalid,
				"they have more than %d rows, which is too many for one answer; read them with SQL, from the schema history", most))
			break
		}
	}
	return f
}

func (f *Finding) walk() map[string][]string {
	documents := map[string][]string{}
	for _, d := range f.state.Model().Documents {
		if keys := (erase.Walk{Work: f.work, Rows: f.rows, Stored: f.state.Table}).Keys(d); keys != nil {
			documents[d.Name] = keys
		}
	}
	return documents
}

// Held finds the people under a hold. A hold that the model no longer has a subject or a key for has lapsed, as its `apply` said.
func (svc *Service) Held(w *table.Workspace, s *state.State) *Finding {
	var people []*People
	for hold := range s.Holds.All() {
		if subject := s.Model().Subject(hold.Subject); subject != nil {
			if one, err := svc.People(s.Model(), hold.Subject, [][]string{value.DocumentKeyParts(subject.KeyColumns(), hold.Key)}); err == nil {
				people = append(people, one)
			}
		}
	}
	return svc.find(w, s, true, math.MaxInt, people...)
}

// Judge knows their rows in a table. It is nil if there can be none.
func (f *Finding) Judge(table int) *erased.Judge { return f.list.Judge(f.state.Model(), table) }

// Search looks for their originals, and changes none.
func (f *Finding) Search() *originals.Search {
	search := f.service.NewSearch(f.work, f.state, f.list, f.words, f.files)
	search.DryRun = true
	return search
}

// NewSearch takes the origins of the people's rows.
func (svc *Service) NewSearch(w *table.Workspace, s *state.State, list *erased.List, words *erased.Words, rows catalog.Origins) *originals.Search {
	return &originals.Search{
		Archive: ledger.Reader{Work: w, Archive: s.Archive()}, Model: s.Model(), List: list, Words: words, Limits: svc.Limits, Keys: svc.PGPKeys,
		IsShared: erase.Shared(w, s.Model(), list, words, s.Table), WithRows: rows, WithLetters: erase.LetterOrigins(w, s.Model(), s.DeadLetters),
		Expired: s.ExpiredThrough, Holding: map[string]bool{}, Quarantines: map[string]catalog.File{}, Redacted: map[string]catalog.File{},
	}
}
