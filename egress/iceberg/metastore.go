package iceberg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"dossier/catalog"
	"dossier/egress/metastore"
	"dossier/model"
)

// ownerParameter marks the tables that a cluster has registered. It changes no other.
const ownerParameter = "dossier.cluster"

// register points the metastore's table at the committed metadata. Every run does so, since someone may have dropped the table.
func (w *writer) register(ctx context.Context) error {
	if w.Replica.Iceberg.Metastore == "" {
		return nil
	}
	client, err := w.OpenMetastore(w.Replica.Iceberg.Metastore)
	if err != nil {
		return err
	}
	defer client.Close()
	wanted := metastore.Table{
		Database: w.Replica.Iceberg.Namespace, Name: w.IcebergName(), Location: w.meta.Location, Metadata: w.uri(w.at.Metadata),
		Columns: hiveColumns(w.meta.contents.Columns), Parameters: map[string]string{ownerParameter: w.Cluster},
	}
	found, err := client.Table(ctx, wanted.Database, wanted.Name)
	switch {
	case errors.Is(err, metastore.ErrNotFound):
		return create(ctx, client, wanted)
	case err != nil || (found.Metadata == wanted.Metadata && len(found.Columns) == len(wanted.Columns)): // a kill may have cut its columns short
		return err
	case found.Parameters[ownerParameter] != w.Cluster:
		return fmt.Errorf("the metastore has a %s that this cluster did not make; drop it, or give the replica another namespace", &wanted)
	}
	// This save proves that the assignment was still this node's after it read the table. A later writer makes the change below fail.
	if err := w.Report(ctx, nil, catalog.Progress{Interim: true}); err != nil {
		return err
	}
	return client.AlterTable(ctx, wanted, found.Metadata)
}

// create gives a new database the server's usual folder, since dropping a database removes its folder.
func create(ctx context.Context, client *metastore.Client, table metastore.Table) error {
	_, err := client.Database(ctx, table.Database)
	if errors.Is(err, metastore.ErrNotFound) {
		err = client.CreateDatabase(ctx, metastore.Database{Name: table.Database, Description: "Replicated by Dossier"})
	}
	if err != nil && !errors.Is(err, metastore.ErrExists) {
		return err
	}
	return client.CreateTable(ctx, table)
}

// hiveColumns are only for show, so they have names and types that every version of Hive takes.
func hiveColumns(columns []column) (shown []metastore.Column) {
	kinds := map[model.Kind]string{model.Text: "string", model.JSON: "string", model.Timestamptz: "timestamp"}
	for _, c := range columns {
		name := model.HiveName(c.Name)
		for slices.ContainsFunc(shown, func(other metastore.Column) bool { return other.Name == name }) {
			name = fmt.Sprint(name, "_", c.Field)
		}
		shown = append(shown, metastore.Column{Name: name, Type: cmp.Or(kinds[c.Type.Kind], c.Type.String())})
	}
	return shown
}
