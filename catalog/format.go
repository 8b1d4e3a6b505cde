package catalog

import "fmt"

// Format is one kind of thing that Dossier stores; docs/formats.md describes each. A release reads every version up to its latest.
//
// The state's version is also the cluster's switch. It moves on only when every
// member knows the new one, and a new version of any other format names the
// state's version from which it may be written.
type Format struct {
	Name string
	// from has, for each version starting with 1, the least version of the state under which it is written.
	from []int
}

// The formats.
var (
	StateFormat      = Format{"state", []int{1, 2}}
	FolderFormat     = Format{"folder", []int{1}}
	LakeFormat       = Format{"lake", []int{1}}
	BackupFormat     = Format{"backup", []int{1}}
	ParquetFormat    = Format{"parquet", []int{1, 2}}
	ManifestFormat   = Format{"bundle", []int{1, 2}}
	OriginalFormat   = Format{"original", []int{1}}
	QuarantineFormat = Format{"quarantine", []int{1, 2}}
	DocumentFormat   = Format{"document", []int{1, 2}}
	SearchFormat     = Format{"search", []int{1, 2}}
)

// Formats lists them all.
var Formats = []Format{
	StateFormat, FolderFormat, LakeFormat, BackupFormat, ParquetFormat, ManifestFormat, OriginalFormat, QuarantineFormat, DocumentFormat, SearchFormat,
}

// Latest is the newest version that this release knows.
func (f Format) Latest() int { return len(f.from) }

// Under is the version to write in a cluster whose state has that version.
func (f Format) Under(stateVersion int) int {
	version := 1
	for version < len(f.from) && f.from[version] <= stateVersion {
		version++
	}
	return version
}

// Check returns a *FormatError if something was stored in a later version than this release knows.
func (f Format) Check(what string, version int) error {
	if version <= f.Latest() {
		return nil
	}
	return &FormatError{fmt.Sprintf("%s is in format %d, and this Dossier reads formats up to %d; run the version that wrote it, or a later one",
		what, version, f.Latest())}
}

// FormatError says that something was stored by a later release.
type FormatError struct{ detail string }

func (e *FormatError) Error() string { return e.detail }
