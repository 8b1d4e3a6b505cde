package iceberg

import (
	"context"
	"encoding/json"

	"dossier/catalog"
	"dossier/model"
	"dossier/model/access"
	"dossier/storage/lake"
)

// Table is an Iceberg table as a catalog gives it out.
type Table struct {
	Location string          `json:"metadata-location"`
	Metadata json.RawMessage `json:"metadata"`

	contents contents
}

// CurrentMetadata is the name of the connector's current metadata file, or "" before its first commit.
func CurrentMetadata(stored *catalog.Connector) string {
	var at position
	_ = json.Unmarshal(stored.Position, &at) // it may have none
	return at.Metadata
}

// Load reads a metadata file from the lake at the replica's path.
func Load(ctx context.Context, files lake.Lake, replica *model.Replica, name string) (*Table, error) {
	content, err := readFile(ctx, files, name)
	if err != nil {
		return nil, err
	}
	m, err := parseMetadata(name, content)
	if err != nil {
		return nil, err
	}
	return &Table{Location: uriOf(replica.Iceberg.Path) + "/" + name, Metadata: content, contents: m.contents}, nil
}

// Reads reports whether the role may read all the rows that the connector sends. A catalog cannot filter them, so it is all or nothing.
func Reads(a *model.Access, c *model.Connector) bool {
	if c.Table != nil {
		return a.Reads(c.Table.Name) && a.FiltersOn(c.Table) == nil
	}
	return a.Reads(c.Document.Name) && passes(a, filterOf(c.Replica.Access))
}

func passes(a *model.Access, filter string) bool { return len(a.Rows) == 0 || filterOf(a) == filter }

// Withholds says why a role that Reads the connector's rows may still not have the table, or is "".
// It goes by what the snapshots hold, which is more than the model says until the next run.
func (t *Table) Withholds(a *model.Access, c *model.Connector, v access.Visibility) string {
	switch {
	case !a.May(model.SeePII) && t.contents.hasPII(v):
		return "PII"
	case c.Document != nil && !passes(a, t.contents.Filter):
		return "rows that the role's filters leave out"
	}
	return ""
}
