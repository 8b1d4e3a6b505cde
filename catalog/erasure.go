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
	// Documents has, by name, the keys of the documents that have had them, where a replica keeps old versions. One with a row has their key.
	Documents map[string][]File `json:"documents,omitempty"`
	// SentTo names the replicas that may have had them.
	SentTo []string `json:"sent_to,omitempty"`
	// Replicas names the connectors that have yet to purge them. Found and Documents stay until they have.
	Replicas []string `json:"replicas,omitempty"`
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
	// Table, if set, has left the model. The leftover ends when that has been purged.
	Table int `json:"table,omitempty"`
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
	for name, files := range r.Documents {
		if e.Documents == nil {
			e.Documents = map[string][]File{}
		}
		e.Documents[name] = append(e.Documents[name], files...)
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

// Handover has the hashes of the keys and join values that a delivery has made an erased person's, and of those that it has taken from one.
type Handover struct {
	Delivery uint64 `json:"delivery"`
	Gained   []byte `json:"gained,omitempty"`
	Lost     []byte `json:"lost,omitempty"`
	// Readings counts how often its delivery has been read again for it.
	Readings int `json:"readings,omitempty"`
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

	// These are for an ExpireJob.
	ExpireOriginals EraseStep = "expire-originals"
	ExpireHistory   EraseStep = "expire-history"
	ExpireAudit     EraseStep = "expire-audit"
	FindDue         EraseStep = "due"
)

// EraseTask is one step of some erasures, whose records it reads from the state, or of an expiry.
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
	// Horizon is the time before which the rows in Files expire, and Horizons is the same for originals.
	Horizon  time.Time `json:"horizon,omitzero"`
	Horizons *Horizons `json:"horizons,omitempty"`
	// Due runs that of the Subject.
	Subject string     `json:"subject,omitempty"`
	Due     *QueryTask `json:"due,omitempty"`
}

// EraseResult is what an EraseTask has made.
type EraseResult struct {
	Hashes []byte         `json:"hashes,omitempty"`
	Found  map[int][]File `json:"found,omitempty"`
	// Documents is as in Erasure.
	Documents map[string][]File `json:"documents,omitempty"`
	// Reasons are those of the requests, without the people's values.
	Reasons []string `json:"reasons,omitempty"`
	// Swaps has, by table and then by the name of a file that the table lists, the files that take its place, which may be none.
	Swaps map[int]map[string][]File `json:"swaps,omitempty"`
	// Originals has the SHA-256 of each delivered file that holds the people, in order. In an expiry, those are the people under a hold.
	Originals []string `json:"originals,omitempty"`
	// Redacted has copies of some of those without the people, by the names of the files that they were made from.
	Redacted map[string]File `json:"redacted,omitempty"`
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

	// Base has the rows that history keeps of the deliveries up to Expiry.Through.
	Base   []File `json:"base,omitempty"`
	Expiry Expiry `json:"expiry,omitzero"`
	// Due is the request to erase the people whom a `due` has listed. Hashes and KeyID go with it.
	Due   *ErasureRequest `json:"due,omitempty"`
	KeyID []byte          `json:"key_id,omitempty"`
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
