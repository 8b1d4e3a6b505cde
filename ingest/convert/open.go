package convert

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"dossier/catalog"
	"dossier/ingest/format"
	"dossier/ingest/quarantine"
	"dossier/ingest/unwrap"
	"dossier/model"
)

// open starts reading a file, and gives a reader for each of its layouts.
//
// Every table that shares the file has one, even if only one table's rows are wanted. The others still say which records are
// known, where the trailer is and which groups are replaced, so that a table gets the same rows from it alone as together with them.
func (all parts) open(m *unwrap.Member) ([]*reader, error) {
	lead := all[0]
	corrections := lead.isCorrections(m)
	readers, err := all.plan(m, corrections)
	if err != nil {
		return nil, err
	}
	var layouts []format.Options
	for _, r := range readers {
		layouts = append(layouts, r.how.options(lead.Limits))
		if !r.how.format.SplitsLike(readers[0].how.format) {
			return nil, &catalog.Problem{Reason: fmt.Sprintf("the layouts that fit it best for tables %s and %s do not cut it into the same records; "+
				"give each layout a `files` pattern of its own", readers[0].how.table.Name, r.how.table.Name)}
		}
	}
	file, err := format.OpenShared(m, layouts)
	if err != nil {
		return nil, err
	}
	// A workbook or another encoding shows its header only now.
	if !corrections && !lead.isAsReleased() && hasSignature(func(name string) bool { return slices.Contains(file.Header(0).Names, name) }) {
		if readers, err = all.plan(m, true); err != nil {
			return nil, err
		}
	}
	for layout, r := range readers {
		r.file, r.layout, r.hasSeveralSheets = file, layout, r.how.format.HasSeveralSheets()
		r.rows = r.job.newRowBuilder(r.how, file.Header(layout), r.input)
	}
	return readers, nil
}

func (p *part) isAsReleased() bool { return p.input.Format < 2 }

// isCorrections recognises a corrections file by its name or its header.
// In a delivery of format 1 only the name counts, so that it is read again as it was at first.
func (p *part) isCorrections(m *unwrap.Member) bool {
	if strings.HasSuffix(model.Unpacked(m.Name), model.CorrectionsSuffix) || p.isAsReleased() {
		return strings.HasSuffix(model.Unpacked(m.Name), model.CorrectionsSuffix)
	}
	start, _ := m.Peek(m.Size()) // a read error comes back at the next read
	header, _, _ := bytes.Cut(start, []byte("\n"))
	return model.IsCorrections(m.Name) || hasSignature(func(name string) bool { return bytes.Contains(header, []byte(name)) })
}

func hasSignature(has func(name string) bool) bool {
	return !slices.ContainsFunc(quarantine.Signature, func(name string) bool { return !has(name) })
}

// plan chooses the tables and their layouts, in the order of the model that first read the file.
func (all parts) plan(m *unwrap.Member, corrections bool) (readers []*reader, _ error) {
	lead := all[0]
	if corrections && lead.input.Shared {
		return nil, &catalog.Problem{Reason: "this file corrects one table's rows in quarantine, and its name is that of a file for several; " +
			"send it under the name that it was downloaded with"}
	}
	then := lead.Job
	then.Model = lead.modelsOf(lead.table, lead.input)[0]
	beside := lead.tablesBeside(then.Model, m.Name)
	for _, t := range then.Model.Tables {
		at := slices.IndexFunc(all, func(p *part) bool { return p.table.ID == t.ID })
		if at < 0 && (corrections || !slices.Contains(beside, t)) {
			continue
		}
		r := &reader{job: then, input: lead.input}
		r.input.ReadUnder = 0
		layout, _ := then.Model.Mapping(lead.input.Sender, t)
		if !corrections {
			var err error
			if layout, err = then.chooseLayout(t, r.input, m); err != nil {
				return nil, err
			}
		}
		if at >= 0 {
			r.part, r.job, r.input, t = all[at], lead.Job, all[at].input, all[at].table
		} else if today := lead.Model.TableByID(t.ID); today != nil {
			// The groups that it names must have the values that today's rules give.
			r.job, r.input, t = lead.Job, lead.input, today
		}
		r.how = r.job.readingOf(t, r.input, layout, m.Name, corrections)
		r.how.lenient = r.how.lenient || at < 0
		readers = append(readers, r)
	}
	return readers, nil
}

// tablesBeside lists the tables of that model for which the part's file must be read too, although their rows are not wanted.
// A file that was sent to one table by name needs that only if its records are of several types, or replace groups.
func (p *part) tablesBeside(m *model.Model, name string) (tables []*model.Table) {
	for _, own := range m.MappingsFor(p.input.Sender, m.TableByID(p.table.ID), name) {
		if p.input.Shared || own.When != nil || own.ReplaceBy != nil {
			tables = append(tables, m.TablesFor(p.input.Sender, own, false, name)...)
		}
	}
	return tables
}
