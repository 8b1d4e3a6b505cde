package plan

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"dossier/catalog"
	"dossier/coordinator/state"
	"dossier/model"
)

// JSON has no header, so a field that a sender has renamed looks like one that is null in
// every row, and would overwrite what is stored. A file that is cut off in its last value
// looks whole. Both show only beside what the same sender's files had before.

const undeclaredKept = 2 * catalog.MostUndeclared

func (p *planner) fieldsOf(d *catalog.Delivery, part catalog.Part) *catalog.Fields {
	return cmp.Or(p.Fields.Get(state.SenderTableKey(d.Sender, part.Table)), &catalog.Fields{})
}

// newNames lists a part's undeclared names that have not come before, or only as the successor of a column, if it also lacks a declared one.
func (p *planner) newNames(d *catalog.Delivery, part catalog.Part) []string {
	if len(part.Contents.Lacked) == 0 {
		return nil
	}
	known := p.fieldsOf(d, part)
	names := slices.DeleteFunc(slices.Clone(part.Undeclared), func(name string) bool {
		succeeds := slices.ContainsFunc(known.Successors[name], func(id int) bool { return slices.Contains(part.Contents.Lacked, id) })
		return slices.Contains(known.Undeclared, name) && !succeeds
	})
	if len(names) == 0 && len(part.Undeclared) == catalog.MostUndeclared {
		return []string{"more undeclared names than are listed"}
	}
	return names
}

func (p *planner) renamedField(d *catalog.Delivery, part catalog.Part) string {
	names := p.newNames(d, part)
	var gone []string
	for _, c := range p.Model().TableByID(part.Table).Stored {
		if slices.Contains(part.Contents.Lacked, c.ID) && slices.Contains(p.fieldsOf(d, part).Came, c.ID) {
			gone = append(gone, c.Name)
		}
	}
	if len(names) == 0 || gone == nil {
		return ""
	}
	return fmt.Sprintf("no row of %s has %s, which used to come and would become null, and %s is new; if the field was renamed, apply a model that gives its column `from`",
		part.Name, strings.Join(gone, ", "), strings.Join(names[:min(len(names), 5)], ", "))
}

// cutOff is for SFTP, where a client that is cancelled closes its file as if it were whole.
func (p *planner) cutOff(d *catalog.Delivery, part catalog.Part) string {
	sender := p.Model().Sender(d.Sender)
	if sender == nil || d.By != catalog.BySFTP(d.Sender) || sender.Marker != "" || sender.Manifest != "" || !part.Contents.Unended || !p.fieldsOf(d, part).Ended {
		return ""
	}
	return fmt.Sprintf("the last line of %s has no line end, unlike that of the sender's last file, so its upload may have been cancelled; check that it is complete", part.Name)
}

// noteFields remembers what a committed part had.
func (p *planner) noteFields(d *catalog.Delivery, part catalog.Part) {
	if !p.has(2) || d.Source != "" || part.Rows == 0 {
		return
	}
	before, renamed := p.fieldsOf(d, part), len(p.newNames(d, part)) > 0
	after := catalog.Fields{Undeclared: slices.Clone(before.Undeclared), Ended: part.Contents.Ended || (before.Ended && !part.Contents.Unended)}
	for _, c := range p.Model().TableByID(part.Table).Stored {
		stillExpected := slices.Contains(before.Came, c.ID) && (!renamed || !slices.Contains(part.Contents.Lacked, c.ID))
		if stillExpected || !slices.Contains(part.Contents.Empty, c.ID) {
			after.Came = append(after.Came, c.ID)
		}
	}
	after.Undeclared = withNames(after.Undeclared, part.Undeclared)
	successors := map[string][]int{}
	for _, name := range after.Undeclared {
		// A name that the file has is judged by the file alone, unless it was once known to be no successor.
		columns := before.Successors[name]
		if slices.Contains(part.Undeclared, name) && (columns != nil || !slices.Contains(before.Undeclared, name)) {
			columns = part.Contents.Successors[name]
		}
		if columns != nil && before.Came != nil {
			successors[name], after.Successors = columns, successors
		}
	}
	if !reflect.DeepEqual(*before, after) {
		p.Fields.Put(state.SenderTableKey(d.Sender, part.Table), &after)
	}
}

func withNames(known, names []string) []string {
	for _, name := range names {
		if !slices.Contains(known, name) {
			known = append(known, name)
		}
	}
	return known[max(0, len(known)-undeclaredKept):]
}

// guessFields stands in for what the first release did not remember: every column of a table is taken to have come.
func (p *planner) guessFields(d *catalog.Delivery, part catalog.Part, t *model.Table) {
	guess := catalog.Fields{Undeclared: withNames(slices.Clone(p.fieldsOf(d, part).Undeclared), part.Undeclared)}
	for _, c := range t.Stored {
		guess.Came = append(guess.Came, c.ID)
	}
	p.Fields.Put(state.SenderTableKey(d.Sender, t.ID), &guess)
}
