package iceberg

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"dossier/catalog"
	"dossier/egress"
	"dossier/egress/iceberg/icebergtest"
	"dossier/model"
	"dossier/model/parse"
	"dossier/model/tuple"
	"dossier/storage/lake"
	"dossier/storage/lake/local"
	"dossier/storage/table"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// cluster stands in for all but the replica: it has one table, whose columns are all text, and the connector's state.
type cluster struct {
	t      testing.TB
	path   string
	files  *table.Files
	models []*model.Model
	runs   catalog.Runs
	rows   map[string]icebergtest.Row
	state  catalog.Connector
	fence  uint64
	// written counts the bytes put in the warehouse.
	written atomic.Int64
}

// quick is a lake that does not sync, since no test here cuts the power.
type quick struct {
	lake.Lake
	root string
}

func openQuick(t testing.TB, root string) quick {
	l, err := local.Open(root)
	check(t, err)
	return quick{l, root}
}

func (q quick) Put(_ context.Context, name, file string) error {
	return errors.Join(os.MkdirAll(q.root+"/"+name[:strings.LastIndex(name, "/")], 0o700), os.Rename(file, q.root+"/"+name))
}

func newCluster(t testing.TB, sizes catalog.Sizes) *cluster {
	return &cluster{t: t, path: t.TempDir(), rows: map[string]icebergtest.Row{}, files: table.NewFiles(openQuick(t, t.TempDir()), t.TempDir(), sizes)}
}

// declare takes the table's columns, settings of the replica, and settings of its destination.
func (c *cluster) declare(columns, replica, destination string) {
	text := fmt.Sprintf("tables: {t: {key: [id], columns: {%s}}}\nreplicas: {r: {tables: [t], %s iceberg: {path: %s, %s namespace: n}}}",
		columns, replica, c.path, destination)
	m, err := parse.Model([]model.File{{Name: "model.yaml", Text: text}}, nil)
	check(c.t, err)
	var names model.Names
	for _, earlier := range c.models {
		names.Learn(earlier)
	}
	m.Identify(names)
	c.models = append(c.models, m)
}

func (c *cluster) model() *model.Model { return c.models[len(c.models)-1] }

func keyOf(id string) []byte { return tuple.AppendText(nil, []byte(id)) }

// change adds a run to the table. A nil row removes its key.
func (c *cluster) change(rows map[string]icebergtest.Row) {
	work, t := c.files.NewWorkspace(c.t.Context(), 1), c.model().Tables[0]
	defer work.Close()
	out := work.NewWriter(table.IndexLayout(t, model.KeyIndex))
	for _, id := range slices.Sorted(maps.Keys(rows)) {
		var row []byte
		for _, column := range t.Stored {
			if value, found := rows[id][column.Name]; found {
				row = tuple.AppendText(row, []byte(value))
			} else {
				row = tuple.AppendNull(row)
			}
		}
		delivery := int64(1)
		c.rows[id] = rows[id]
		if rows[id] == nil {
			delivery = catalog.Tombstone
			delete(c.rows, id)
		}
		out.Add(keyOf(id), tuple.AppendNull(tuple.AppendInt(tuple.AppendInt(tuple.AppendInt(row, delivery), 0), 0)))
	}
	if run := out.Close(); run != nil {
		c.runs = append(slices.Clone(c.runs), run)
	}
	check(c.t, work.Settle())
}

var errKilled = errors.New("killed")

// turn is one assignment. Before each of its effects it calls step, and fails if that does.
type turn struct {
	egress.Port
	lake.Lake
	cluster *cluster
	fence   uint64
	step    func() error
}

func (c *cluster) assign(step func() error) *egress.Replication {
	c.fence++
	a := &turn{Lake: openQuick(c.t, c.path), cluster: c, fence: c.fence, step: step}
	if step == nil {
		a.step = func() error { return nil }
	}
	return &egress.Replication{
		Port: a, Connector: c.model().Connectors[0], State: new(c.state), Declared: c.model(), Fence: a.fence, Files: c.files, Cluster: "test",
		Derive: func(purpose string) []byte { return []byte(purpose) }, OpenWarehouse: func(string) (lake.Lake, error) { return a, nil },
	}
}

func (c *cluster) replicate() {
	c.t.Helper()
	check(c.t, Replicate(c.t.Context(), c.assign(nil)))
}

func (a *turn) Put(ctx context.Context, name, file string) error {
	if err := a.step(); err != nil {
		return err
	}
	if info, err := os.Stat(file); err == nil {
		a.cluster.written.Add(info.Size())
	}
	return a.Lake.Put(ctx, name, file)
}

func (a *turn) Remove(ctx context.Context, name string) error {
	if err := a.step(); err != nil {
		return err
	}
	return a.Lake.Remove(ctx, name)
}

func (a *turn) Save(_ context.Context, progress catalog.Progress) (*catalog.Connector, error) {
	if err := a.step(); err != nil {
		return nil, err
	} else if a.fence != a.cluster.fence {
		return nil, errors.New("the assignment has ended")
	}
	c := a.cluster
	if progress.Position != nil {
		c.state.Position = progress.Position
	}
	switch progress.Pin {
	case catalog.PinAfresh:
		c.state.Sent = catalog.Pinned{}
		fallthrough
	case catalog.PinCurrent:
		c.state.Sending = catalog.Pinned{Model: uint64(len(c.models)), Rows: c.runs, At: time.Now()}
	case catalog.PinSent:
		c.state.Sent, c.state.Sending = c.state.Sending, catalog.Pinned{}
	}
	return new(c.state), a.step()
}

func (a *turn) SyncJournal(context.Context) error { return a.step() }

func (a *turn) Model(version uint64) *model.Model { return a.cluster.models[version-1] }

func (a *turn) Stored(int) *catalog.Table {
	return &catalog.Table{Current: catalog.Current{Indexes: map[string]catalog.Runs{model.KeyIndex: a.cluster.runs}}}
}

func (c *cluster) committed() icebergtest.Metadata {
	c.t.Helper()
	m, err := icebergtest.Open(c.path + "/" + CurrentMetadata(&c.state))
	check(c.t, err)
	return m
}

func (c *cluster) text(m icebergtest.Metadata, snapshot int64, columns ...string) string {
	c.t.Helper()
	text, err := m.Text(snapshot, columns...)
	check(c.t, err)
	return text
}

func textOf(rows map[string]icebergtest.Row, columns ...string) string {
	var lines []string
	for _, row := range rows {
		var values []string
		for _, name := range columns {
			value, found := row[name]
			if !found {
				value = "null"
			}
			values = append(values, value)
		}
		lines = append(lines, strings.Join(values, ","))
	}
	slices.Sort(lines)
	return strings.Join(lines, " ")
}

func (c *cluster) isCurrent(columns ...string) {
	c.t.Helper()
	m := c.committed()
	if got, want := c.text(m, m.Current, columns...), textOf(c.rows, columns...); got != want {
		c.t.Fatalf("\n got %s\nwant %s", got, want)
	}
}

func (c *cluster) holding(text string) []string {
	c.t.Helper()
	names, err := icebergtest.Holding(c.path, text)
	check(c.t, err)
	return names
}
