package catalog

import "slices"

// These are the reasons in File.Gone.
const (
	GoneByErasure = "it held someone who has been erased, or may have"
	GoneByAge     = "its table's `retain` has passed, or its table has been purged"
)

// Origin is one file of a delivery.
type Origin struct {
	Delivery uint64
	Part     int
}

// Origins has the lines that some rows have come from, by their files.
type Origins map[Origin][]int64

// eachPart yields the files as they came, and then those that were read.
func (d *Delivery) eachPart(yield func(*Part) bool) {
	for _, parts := range [][]Part{d.Received, d.Parts} {
		for i := range parts {
			if !yield(&parts[i]) {
				return
			}
		}
	}
}

func (p *Part) retainedFiles() []*File {
	return slices.DeleteFunc([]*File{&p.Raw, &p.Quarantine, &p.Redacted}, func(f *File) bool { return f.Name == "" || f.Gone != "" })
}

// RetainedFiles points to every file that stays with the delivery, and is not gone.
func (d *Delivery) RetainedFiles() (files []*File) {
	for part := range d.eachPart {
		files = append(files, part.retainedFiles()...)
	}
	return files
}

// Stored lists the same files as RetainedFiles, each with its checksum.
func (d *Delivery) Stored() (files []File) {
	for _, part := range slices.Concat(d.Received, d.Parts) {
		part.Raw = part.Stored()
		for _, file := range part.retainedFiles() {
			files = append(files, *file)
		}
	}
	return files
}

// MarkErased notes which of the delivery's files hold erased people, by their SHA-256, and reports whether there is any.
// Copies has those that are redacted, by the names of the files that they were made from. It counts the files of which only such a copy was left,
// since DropErased will not.
func (d *Delivery) MarkErased(holds func(sha256 string) bool, copies map[string]File) (again int64, marked bool) {
	for part := range d.eachPart {
		if kept := part.Kept(); kept.Gone == "" && holds(part.SHA256) {
			part.HoldsErased, part.Redacted, marked = part.Raw.Gone == "", copies[kept.Name], true
			if !part.HoldsErased {
				again++
			}
		}
	}
	return again, marked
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
	for part := range d.eachPart {
		names[part.Raw.Name] = names[part.Raw.Name] || part.HoldsErased || part.Wrapped
	}
	return d.drop(names, GoneByErasure)
}

// drop lets go of some files, and counts those of them that are as they came. A plain file beside an archive is in both of the delivery's lists.
func (d *Delivery) drop(names map[string]bool, why string) (dropped int64) {
	for _, part := range Distinct(d.Originals()) {
		if names[part.Raw.Name] && part.Raw.Gone == "" {
			dropped++
		}
	}
	for part := range d.eachPart {
		if names[part.Raw.Name] {
			part.Raw.Gone, part.HoldsErased = why, false
		}
	}
	d.Problem.DropQuotes()
	return dropped
}
