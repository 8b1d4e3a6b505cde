package convert

import (
	"context"
	"os"

	"dossier/catalog"
	"dossier/ingest/unwrap"
	"dossier/model"
	"dossier/storage/table"
)

// Try reads a file as a delivery would, without a lake, and calls visit with each row's key. It gives
// the first problem, even where a table would only have set the row aside.
func (j Job) Try(ctx context.Context, sender string, m *unwrap.Member, visit func(t *model.Table, key []byte)) error {
	route, err := j.Model.Route(sender, "", m.Name)
	if err != nil {
		return err
	}
	work := table.NewFiles(nil, os.TempDir(), catalog.DefaultSizes()).NewWorkspace(ctx, 0)
	defer work.Close()
	tables := j.Model.TablesFor(sender, route, false, m.Name)
	input := catalog.Input{Name: m.Name, Sender: sender, Shared: len(tables) > 1, Format: catalog.StateFormat.Latest()}
	var all parts
	for _, t := range tables {
		o := &output{table: t, out: rowVisitor(func(key, _ []byte) { visit(t, key) }), groups: noRows, result: &catalog.Result{}}
		all = append(all, &part{Job: j, work: work, output: o, input: input})
	}
	if err := all.readFile(m); err != nil {
		return err
	}
	if first := all.firstRejecting(); first != nil {
		return first
	}
	return nil
}
