package replica

import (
	"context"

	"dossier/coordinator/state"
	"dossier/egress/iceberg"
	"dossier/model"
)

type loadedTable struct {
	name  string
	table *iceberg.Table
}

// IcebergTable gives a connector's table as it was last committed, or nil if it has yet to be.
func (rn *Runner) IcebergTable(ctx context.Context, s *state.State, c *model.Connector) (*iceberg.Table, error) {
	name := iceberg.CurrentMetadata(s.Connectors.Get(c.Name))
	if name == "" {
		return nil, nil
	}
	// A metadata file never changes, and no two have the same name.
	if last, found := rn.tables.Load(c.Name); found && last.(*loadedTable).name == name {
		return last.(*loadedTable).table, nil
	}
	files, err := rn.OpenWarehouse(c.Replica.Iceberg.Path)
	if err != nil {
		return nil, err
	}
	defer files.Close()
	table, err := iceberg.Load(ctx, files, c.Replica, name)
	if err == nil {
		rn.tables.Store(c.Name, &loadedTable{name, table})
	}
	return table, err
}
