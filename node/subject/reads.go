package subject

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"dossier/client"
	"dossier/coordinator/state"
	"dossier/model"
	"dossier/model/tuple"
	"dossier/storage/table"
)

// ShowAction is what the audit log calls a request for all that is held about someone.
const ShowAction = "show subject"

// entry is a row of the audit log.
type entry tuple.Fields

func (e entry) field(column string) tuple.Field { return e[model.Audit.Column(column).Slot] }

func (e entry) text(column string) string { return string(e.field(column).Text()) }

// hasShown says whether an entry has shown the people for certain, or may have.
func (f *Finding) hasShown(e entry) (certain, mayHave bool) {
	m, object := f.state.Model(), e.text("object")
	switch e.text("action") {
	case "read":
		_, certain = slices.BinarySearch(f.documents()[object], e.text("detail"))
	case ShowAction:
		certain = f.keys[state.HoldKey(object, e.text("detail"))]
	case "sql":
		mayHave = slices.ContainsFunc(strings.Split(object, ", "), func(name string) bool {
			t, _ := m.Read(name)
			return t != nil && m.ComesFromSubjects(t)
		})
		certain = mayHave && f.words.Reveals(e.field("detail").Text())
	case "download":
		var delivery uint64
		_, _ = fmt.Sscanf(object, "/v1/deliveries/%d/", &delivery) // no delivery has the ID 0
		mayHave = f.broughtBy(delivery)
	default:
		mayHave = f.documents()[object] != nil
	}
	return certain, mayHave
}

func (f *Finding) broughtBy(delivery uint64) bool {
	for file := range f.files {
		if file.Delivery == delivery {
			return true
		}
	}
	return false
}

// Concerns reports whether an entry of the audit log names them, or may have shown them.
func (f *Finding) Concerns(row tuple.Fields) bool {
	if len(f.keys) == 0 {
		return false
	}
	certain, mayHave := f.hasShown(entry(row))
	return certain || mayHave || (entry(row).text("action") != "read" && f.words.AreIn(entry(row).field("detail").Text()))
}

// reads lists the entries of the audit log that have shown them, or may have. It leaves out the text of queries, which may name other people.
func (f *Finding) reads() (reads []client.SubjectRead) {
	reads = []client.SubjectRead{}
	var row tuple.Fields
	for stored := range (table.History{Work: f.work, Table: model.Audit}).All(f.work.Expand(f.state.Table(model.Audit.ID).History)) {
		row = row.Split(stored)
		e := entry(row)
		if certain, mayHave := f.hasShown(e); certain || mayHave {
			reads = append(reads, client.SubjectRead{
				At: time.UnixMicro(e.field("at").Int()).UTC(), Who: e.text("who"), Role: model.Role(e.text("role")),
				Action: e.text("action"), Object: e.text("object"), Times: e.field("times").Int(), Certain: certain,
			})
		}
	}
	slices.SortStableFunc(reads, func(a, b client.SubjectRead) int { return a.At.Compare(b.At) })
	return reads
}
