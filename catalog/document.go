package catalog

// Document is what the cluster knows about the documents of one name.
type Document struct {
	Name string `json:"name"`
	// Built says that a full build has finished, so a key that the store lacks does not exist.
	Built bool `json:"built,omitempty"`
	// SearchModel is the version of the model whose `find` fields the last full build wrote search entries for.
	SearchModel uint64 `json:"indexed,omitempty"`
	// Changes are the changes to its tables that no build has taken yet.
	Changes []Change `json:"changes,omitempty"`
	// Orphans counts rows without a parent, by the path of their place.
	Orphans map[string]int64 `json:"orphans,omitempty"`
	// Near is the node that last built some, and so has local copies of the tables' files.
	Near string `json:"near,omitempty"`
	// Since is a stamp from before its first build. Pruned, if not 0, is the stamp before which versions may have been removed.
	Since  uint64 `json:"since,omitempty"`
	Pruned uint64 `json:"pruned,omitempty"`
	// Forgotten is the stamp up to which the feed may no longer have its changes.
	Forgotten uint64 `json:"forgotten,omitempty"`
	// FullRebuilds are those after Forgotten, oldest first.
	FullRebuilds []FullRebuild `json:"remakes,omitempty"`

	// Generations has the label that each of its collections should have in the store. One that has lost its label has lost records too.
	Generations map[Collection]uint64 `json:"marks,omitempty" since:"2"`
	// Refill is the stamp of the rebuild that followed the last such loss. An earlier build that ends sets neither Built nor SearchModel.
	Refill uint64 `json:"refill,omitempty" since:"2,optional"`
	// Lost is the stamp before which versions may have been lost, so that a key without any may still have existed then.
	Lost uint64 `json:"lost,omitempty" since:"2,optional"`
	// Outdated is set when the cluster goes back to a store that it had left, which lacks what came in between.
	// No version from before this stamp counts.
	Outdated uint64 `json:"outdated,omitempty" since:"2,optional"`
	// SearchStamp is the stamp of the build that set SearchModel.
	// Trimmed is the latest SearchModel for which the search entries of former fields have been removed.
	SearchStamp uint64 `json:"indexed_at,omitempty" since:"2,optional"`
	Trimmed     uint64 `json:"trimmed,omitempty" since:"2,optional"`
	// SearchFormat is the version of SearchFormat that searches read; 0 is the first. HasOldEntries says that those of an earlier one have yet to be removed.
	SearchFormat  int  `json:"search_format,omitempty" since:"2"`
	HasOldEntries bool `json:"has_old_entries,omitempty" since:"2"`
}

// FullRebuild is a build that writes every document anew, for a new model or store, although no row has changed.
type FullRebuild struct {
	Stamp uint64 `json:"stamp"`
	// Before is the version of the model until then.
	Before uint64 `json:"before"`
}

// Collection is one of the collections that the store has for a kind of document. Its value is the ending of the collection's name.
type Collection string

// The collections.
const (
	Versions      Collection = ""
	SearchEntries Collection = ".find"
	BuildRecords  Collection = ".builds"
	ChangeLists   Collection = ".changes"
)

// Collections lists them all.
var Collections = []Collection{Versions, SearchEntries, BuildRecords, ChangeLists}

// Of names the collection of that document. A document's own name has no dot.
func (c Collection) Of(document string) string { return document + string(c) }
