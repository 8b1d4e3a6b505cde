package delivery

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/state"
)

// JSON has no header, so a field that a sender has renamed looks like one that is null in
// every row, and would overwrite what is stored. A file that is cut off in its last value
// looks whole. Both show only beside what the same sender's files had before.

const undeclaredRemembered = 2 * catalog.MostUndeclared

func fieldsBefore(p *plan.Draft, sender string, table int) *catalog.Fields {
	return cmp.Or(p.Fields.Get(state.SenderTableKey(sender, table)), &catalog.Fields{})
}

// NewNames lists the undeclared fields of a part that may be the new names of declared ones that it lacks.
// Those are the ones that have not come before, or have come only as the successor of a column that is now lacking.
func NewNames(p *plan.Draft, d *catalog.Delivery, part catalog.Part) []string {
	if len(part.Contents.Lacked) == 0 {
		return nil
	}
	known := fieldsBefore(p, d.Sender, part.Table)
	names := slices.DeleteFunc(slices.Clone(part.Undeclared), func(name string) bool {
		succeeds := slices.ContainsFunc(known.Successors[name], func(id int) bool { return slices.Contains(part.Contents.Lacked, id) })
		return slices.Contains(known.Undeclared, name) && !succeeds
	})
	if len(names) == 0 && len(part.Undeclared) == catalog.MostUndeclared {
		return []string{"more undeclared names than are listed"}
	}
	return names
}

func renamedField(p *plan.Draft, d *catalog.Delivery, part catalog.Part) string {
	names := NewNames(p, d, part)
	var gone []string
	for _, c := range p.Model().TableByID(part.Table).Stored {
		if slices.Contains(part.Contents.Lacked, c.ID) && slices.Contains(fieldsBefore(p, d.Sender, part.Table).Came, c.ID) {
			gone = append(gone, c.Name)
		}
	}
	if len(names) == 0 || gone == nil {
		return ""
	}
	return fmt.Sprintf("no row of %s has %s, which used to come and would become null, and %s is new; "+
		"if the field was renamed, apply a model that gives its column `from`",
		part.Name, strings.Join(gone, ", "), strings.Join(names[:min(len(names), 5)], ", "))
}

// cutOff is for SFTP, where a client that is cancelled closes its file as if it were whole.
func cutOff(p *plan.Draft, d *catalog.Delivery, part catalog.Part) string {
	sender := p.Model().Sender(d.Sender)
	if sender == nil || d.By != catalog.BySFTP(d.Sender) || sender.Marker != "" || sender.Manifest != "" {
		return ""
	}
	if part.WholeBlocks {
		return fmt.Sprintf("%s ends exactly where one of its client's blocks does, so its upload may have been cancelled; "+
			"check that it is complete, and have the sender upload under a temporary name", part.Name)
	}
	if !part.Contents.Unended || !fieldsBefore(p, d.Sender, part.Table).Ended {
		return ""
	}
	return fmt.Sprintf("the last line of %s has no line end, unlike that of the sender's last file, so its upload may have been cancelled; "+
		"check that it is complete", part.Name)
}

// noteFields remembers what a committed part had.
func noteFields(p *plan.Draft, d *catalog.Delivery, part catalog.Part) {
	if !p.HasVersion(2) || d.Source != "" || part.Rows == 0 {
		return
	}
	before := fieldsBefore(p, d.Sender, part.Table)
	after := catalog.Fields{
		Undeclared: withNames(before.Undeclared, part.Undeclared),
		Ended:      part.Contents.Ended || (before.Ended && !part.Contents.Unended),
	}
	// If a part with new names has committed, a person has accepted that the columns which it lacks no longer come.
	renamed := len(NewNames(p, d, part)) > 0
	for _, c := range p.Model().TableByID(part.Table).Stored {
		stillExpected := slices.Contains(before.Came, c.ID) && (!renamed || !slices.Contains(part.Contents.Lacked, c.ID))
		if stillExpected || !slices.Contains(part.Contents.Empty, c.ID) {
			after.Came = append(after.Came, c.ID)
		}
	}
	// The fields of a sender's first file succeed nothing.
	if before.Came != nil {
		after.Successors = successorsAfter(before, part, after.Undeclared)
	}
	if !reflect.DeepEqual(*before, after) {
		p.Fields.Put(state.SenderTableKey(d.Sender, part.Table), &after)
	}
}

// successorsAfter updates which undeclared fields may be taking over from columns. For a field that the part has, the part
// decides. But a field that has once come as unrelated to any column stays so, even if its values now match one's by chance.
func successorsAfter(before *catalog.Fields, part catalog.Part, names []string) map[string][]int {
	successors := map[string][]int{}
	for _, name := range names {
		columns := before.Successors[name]
		if slices.Contains(part.Undeclared, name) && (columns != nil || !slices.Contains(before.Undeclared, name)) {
			columns = part.Contents.Successors[name]
		}
		if columns != nil {
			successors[name] = columns
		}
	}
	if len(successors) == 0 {
		return nil
	}
	return successors
}

func withNames(known, names []string) []string {
	known = slices.Clone(known)
	for _, name := range names {
		if !slices.Contains(known, name) {
			known = append(known, name)
		}
	}
	return known[max(0, len(known)-undeclaredRemembered):]
}
