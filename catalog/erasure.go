package catalog

import (
	"slices"
	"time"
)

// Stage is how far an erasure has come. coordinator/plan/erasure says what each does. The numbers are stored.
type Stage int

// The stages, in order.
const (
	Gathering Stage = iota
	Finding
	ErasingHistory
	ErasingOriginals
	ErasingTables
	ErasingViews
	ErasingDocuments
	Purging
	Erased
)

// Erasure is a batch of requests to erase people, which are carried out together. Its record stays for good.
type Erasure struct {
	// ID is that of its first request.
	ID       uint64           `json:"id"`
	Requests []ErasureRequest `json:"requests"`
	Stage    Stage            `json:"stage"`
	// Model is the version in force from its first stage until it purges.
	Model uint64 `json:"model,omitempty"`
	// Job is the job that works on its stage, if that is still under way.
	Job uint64 `json:"job,omitempty"`
	// Hashes are its part of the list of erased people; see model/erased. KeyID tells which of the cluster's keys they were made with.
	Hashes []byte `json:"hashes"`
	KeyID  []byte `json:"key_id"`

	// Found has, by table, copies of the people's rows as history had them. Later stages look for their values, and the last removes them.
	Found map[int][]File `json:"found,omitempty"`
	// Began is where the cluster stood when the stage began. What was under way then may still have the people.
	Began Moment `json:"began,omitzero"`
	// View counts the views that have been dealt with. Waits says that the stage waits for a refresh or for replicas,
	// or that something keeps some of their bytes in use during the purge that is under way.
	View  int  `json:"view,omitempty"`
	Waits bool `json:"waits,omitempty"`
	// Stamp is below those of the builds that take the people out of documents.
	Stamp uint64 `json:"stamp,omitempty"`
	// Blocked says that this was so during the last purge that ended, so that another must follow.
	Blocked bool `json:"blocked,omitempty"`
	// Purged says that a purge has ended.
	Purged bool `json:"purged,omitempty"`

	// Changed counts what it has changed in each place. Left has what it could not erase.
	Changed map[Place]int64 `json:"changed,omitempty"`
	Left    []Leftover      `json:"left,omitempty"`
	EndedAt time.Time       `json:"ended_at,omitzero"`
}

// ErasureRequest is one call to erase some people.
type ErasureRequest struct {
	ID uint64 `json:"id"`
	// Nonce tells a command that comes again.
	Nonce   string    `json:"nonce"`
	Subject string    `json:"subject"`
	People  int       `json:"people"`
	Reason  string    `json:"reason"`
	By      string    `json:"by"`
	At      time.Time `json:"at"`
	// SealedKeys has the people's keys, encrypted with the cluster's, until the erasure has ended.
	SealedKeys []byte `json:"sealed_keys,omitempty"`
}

// Moment is a point in the cluster's life, by its counters.
type Moment struct {
	Job      uint64    `json:"job,omitempty"`
	Commit   uint64    `json:"cut,omitempty"`
	Stamp    uint64    `json:"stamp,omitempty"`
	Delivery uint64    `json:"delivery,omitempty"`
	At       time.Time `json:"at,omitzero"`
}

// Place is somewhere that a person may be. Receipts name these.
type Place string

// The places.
const (
	InHistory     Place = "history"
	InOriginals   Place = "originals"
	InQuarantine  Place = "quarantine"
	InDeadLetters Place = "dead letters"
	InTables      Place = "tables"
	InViews       Place = "views"
	InDocuments   Place = "documents"
	InAudit       Place = "audit log"
	InLake        Place = "lake files"
	InStore       Place = "store files"
	InNodes       Place = "nodes"
)

// Leftover is something that may still have the people, with what to do about it.
type Leftover struct {
	Place  Place  `json:"place"`
	Detail string `json:"detail"`
	// BeyondReach says that Dossier can do nothing more about it.
	BeyondReach bool `json:"beyond_reach,omitempty"`
	// Passing says that it will go by itself. Such a one is never stored.
	Passing bool `json:"-"`
}

// Take adds what a task has found, changed and left.
func (e *Erasure) Take(r *EraseResult) {
	for table, files := range r.Found {
		if e.Found == nil {
			e.Found = map[int][]File{}
		}
		e.Found[table] = append(e.Found[table], files...)
	}
	for place, count := range r.Changed {
		e.Count(place, count)
	}
	e.Leave(r.Left...)
}

// Count adds to what has been changed in a place.
func (e *Erasure) Count(place Place, more int64) {
	if e.Changed == nil {
		e.Changed = map[Place]int64{}
	}
	e.Changed[place] += more
}

// Leave notes leftovers, each once.
func (e *Erasure) Leave(leftovers ...Leftover) {
	for _, left := range leftovers {
		if !slices.Contains(e.Left, left) {
			e.Left = append(e.Left, left)
		}
	}
}

// Hold keeps one person from being erased.
type Hold struct {
	Subject string `json:"subject"`
	// Key is spelled like a document's.
	Key    string    `json:"key"`
	Reason string    `json:"reason"`
	By     string    `json:"by"`
	At     time.Time `json:"at"`
}

// EraseStep is what an EraseTask does.
type EraseStep string

// The steps.
const (
	FindRows       EraseStep = "find"
	EraseHistory   EraseStep = "history"
	EraseOriginals EraseStep = "originals"
	EraseRuns      EraseStep = "runs"
	EraseDocuments EraseStep = "documents"
	FlushAudit     EraseStep = "flush-audit"
	EraseAudit     EraseStep = "audit"
	PurgeStore     EraseStep = "purge-store"
	AwaitSweep     EraseStep = "await-sweep"
	PurgeNode      EraseStep = "purge-node"
)

// EraseTask is one step of some erasures, whose records it reads from the state.
type EraseTask struct {
	Step     EraseStep `json:"step"`
	Erasures []uint64  `json:"erasures"`
	// Table is the one that has the Files, or the Runs of the Index.
	Table int    `json:"table,omitempty"`
	Files []File `json:"files,omitempty"`
	Index string `json:"order,omitempty"`
	Runs  Runs   `json:"runs,omitempty"`
	// Node, if set, is the only one that can run it.
	Node string `json:"node,omitempty"`
}

// EraseResult is what an EraseTask has made.
type EraseResult struct {
	Hashes []byte         `json:"hashes,omitempty"`
	Found  map[int][]File `json:"found,omitempty"`
	// Reasons are those of the requests, without the people's values.
	Reasons []string `json:"reasons,omitempty"`
	// Swaps has, by table and then by the name of a file that the table lists, the files that take its place, which may be none.
	Swaps map[int]map[string][]File `json:"swaps,omitempty"`
	// Originals has the SHA-256 of each delivered file that holds the people, in order.
	Originals []string `json:"originals,omitempty"`
	// Quarantines has, by name, the new files of the rows in quarantine.
	Quarantines map[string]File `json:"quarantines,omitempty"`
	// Listed are files that the archive's History must list from now on.
	Listed []File `json:"listed,omitempty"`
	// NoLongerDamaged names the originals that were known to be damaged, and are gone now.
	NoLongerDamaged []string `json:"no_longer_damaged,omitempty"`
	// Keyed has, by document, the stamp of the last removal that has left the feed, since its key was PII.
	Keyed   map[string]uint64 `json:"keyed,omitempty"`
	Changed map[Place]int64   `json:"changed,omitempty"`
	Left    []Leftover        `json:"left,omitempty"`
}

// Swap notes the files that take the place of one of a table's.
func (r *EraseResult) Swap(table int, old File, replacements []File) {
	if r.Swaps == nil {
		r.Swaps = map[int]map[string][]File{}
	}
	if r.Swaps[table] == nil {
		r.Swaps[table] = map[string][]File{}
	}
	r.Swaps[table][old.Name] = replacements
}

// Count adds to what has been changed in a place.
func (r *EraseResult) Count(place Place, more int64) {
	if r.Changed == nil {
		r.Changed = map[Place]int64{}
	}
	r.Changed[place] += more
}

// GoneByErasure is the File.Gone of an original that held someone who has been erased.
const GoneByErasure = "it held someone who has been erased, or may have"

// MarkErased notes which of the delivery's files hold erased people, by their SHA-256. It reports whether any does that had not been noted.
func (d *Delivery) MarkErased(holds func(sha256 string) bool) (marked bool) {
	for _, parts := range [][]Part{d.Received, d.Parts} {
		for i := range parts {
			if part := &parts[i]; !part.HoldsErased && part.Raw.Gone == "" && holds(part.SHA256) {
				part.HoldsErased, marked = true, true
			}
		}
	}
	return marked
}

// SwapQuarantines takes new files of rows in quarantine, by the names of the old ones. It reports whether any was the delivery's.
func (d *Delivery) SwapQuarantines(files map[string]File) (swapped bool) {
	for i, part := range d.Parts {
		if file := files[part.Quarantine.Name]; file.Name != "" {
			d.Parts[i].Quarantine, swapped = file, true
		}
	}
	return swapped
}

// KeepsErased reports whether the delivery still has a file that holds erased people.
func (d *Delivery) KeepsErased() bool {
	return slices.ContainsFunc(slices.Concat(d.Received, d.Parts), func(p Part) bool { return p.HoldsErased })
}

// DropErased lets go of the files that hold erased people, with the archives that they came in, and returns how many there were.
// The delivery must have settled, since nothing can read them afterwards.
func (d *Delivery) DropErased() (dropped int64) {
	if !d.KeepsErased() {
		return 0
	}
	names := map[string]bool{}
	for _, part := range d.Parts {
		names[part.Raw.Name] = names[part.Raw.Name] || part.HoldsErased
	}
	// A plain file beside an archive is in both lists.
	for _, part := range d.Received {
		names[part.Raw.Name] = names[part.Raw.Name] || part.HoldsErased || part.Wrapped
	}
	for _, parts := range [][]Part{d.Received, d.Parts} {
		for i := range parts {
			if part := &parts[i]; names[part.Raw.Name] {
				part.Raw.Gone, part.HoldsErased = GoneByErasure, false
			}
		}
	}
	for _, part := range Distinct(d.Originals()) {
		if names[part.Raw.Name] {
			dropped++
		}
	}
	d.Problem.DropQuotes()
	return dropped
}
