package metastore

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/apache/thrift/lib/go/thrift"
	hive "github.com/beltran/gohive/hive_metastore"
)

const metadataKey = "metadata_location"

// Table is what Dossier reads and sets of an Iceberg table.
type Table struct {
	Database, Name string
	// Location is its folder, and Metadata its current metadata file. A table of another format has no Metadata.
	Location, Metadata string
	// Columns are for tools that show the catalog. Readers take the schema from Metadata.
	Columns []Column
	// Parameters are added to those that it has. One that is given as "" is removed.
	Parameters map[string]string
}

// Column has a type as Hive spells it, such as "string" or "decimal(12,2)".
type Column struct{ Name, Type, Comment string }

func (t *Table) String() string { return "table " + t.Database + "." + t.Name }

// Table reads a table, or fails with ErrNotFound.
func (c *Client) Table(ctx context.Context, database, name string) (Table, error) {
	t := Table{Database: database, Name: name}
	err := c.call(ctx, "read "+t.String(), c.timeout, func(ctx context.Context, s *session) error {
		stored, err := s.table(ctx, &t)
		if err != nil {
			return err
		}
		t.Metadata, t.Parameters = metadataOf(stored), stored.Parameters
		if stored.Sd != nil {
			t.Location = stored.Sd.Location
			for _, column := range stored.Sd.Cols {
				t.Columns = append(t.Columns, Column{column.Name, column.Type, column.Comment})
			}
		}
		return nil
	})
	return t, err
}

// table knows two requests, since Hive 2.3 brought the first, and Hive 4.0.1 removed the second.
func (s *session) table(ctx context.Context, t *Table) (*hive.Table, error) {
	result, err := s.GetTableReq(ctx, &hive.GetTableRequest{DbName: t.Database, TblName: t.Name, ID: -1})
	if failure, ok := errors.AsType[thrift.TApplicationException](err); ok && failure.TypeId() == thrift.UNKNOWN_METHOD {
		return s.GetTable(ctx, t.Database, t.Name)
	} else if err != nil {
		return nil, err
	}
	return result.Table, nil
}

func metadataOf(stored *hive.Table) string {
	if !strings.EqualFold(stored.Parameters["table_type"], "ICEBERG") {
		return ""
	}
	return stored.Parameters[metadataKey]
}

// CreateTable registers an Iceberg table, or fails with ErrExists. It is external, so dropping it removes no file.
func (c *Client) CreateTable(ctx context.Context, t Table) error {
	created := hive.NewTable()
	created.DbName, created.TableName, created.TableType = t.Database, t.Name, "EXTERNAL_TABLE"
	created.Owner, created.CreateTime = c.user, int32(time.Now().Unix())
	created.Parameters = map[string]string{
		"EXTERNAL": "TRUE", "table_type": "ICEBERG", "storage_handler": "org.apache.iceberg.mr.hive.HiveIcebergStorageHandler",
		// Otherwise the server lists all the table's files, for statistics that Iceberg's readers do not use.
		"DO_NOT_UPDATE_STATS": "true",
	}
	created.Sd = &hive.StorageDescriptor{
		InputFormat: "org.apache.iceberg.mr.hive.HiveIcebergInputFormat", OutputFormat: "org.apache.iceberg.mr.hive.HiveIcebergOutputFormat",
		SerdeInfo: &hive.SerDeInfo{SerializationLib: "org.apache.iceberg.mr.hive.HiveIcebergSerDe"},
	}
	t.writeTo(created)
	return c.call(ctx, "create "+t.String(), c.timeout, func(ctx context.Context, s *session) error { return s.CreateTable(ctx, created) })
}

func (t *Table) writeTo(stored *hive.Table) {
	stored.Parameters = merged(stored.Parameters, t.Parameters)
	stored.Parameters[metadataKey] = t.Metadata
	stored.Sd.Location, stored.Sd.Cols = t.Location, nil
	for _, column := range t.Columns {
		// The server's own database has room for 256 bytes of a comment.
		comment := strings.ToValidUTF8(column.Comment[:min(len(column.Comment), 255)], "")
		stored.Sd.Cols = append(stored.Sd.Cols, &hive.FieldSchema{Name: column.Name, Type: column.Type, Comment: comment})
	}
}

// AlterTable makes an Iceberg table as given, if its metadata file is still the expected one, and else fails with ErrChanged.
// If the table has the new file already, that is no error, so it may be repeated after any error.
//
// Iceberg's writers exclude each other in one of two ways, and this takes both: the table's lock, and a condition that the server tests as it writes.
// A server before Hive 2.3.10 or 4 ignores the condition, and one without the tables for transactions has no locks.
func (c *Client) AlterTable(ctx context.Context, t Table, expected string) error {
	return c.locked(ctx, &t, func(ctx context.Context, s *session) error {
		stored, err := s.table(ctx, &t)
		if err != nil {
			return err
		}
		current := metadataOf(stored)
		switch current {
		case "":
			return errors.New("it is not an Iceberg table; drop or rename it, or choose another namespace")
		case t.Metadata:
			if len(stored.Sd.Cols) == len(t.Columns) {
				return nil
			}
		case expected:
			stored.Parameters["previous_"+metadataKey] = expected
		default:
			return fmt.Errorf("%w, and its metadata is now %s", ErrChanged, current)
		}
		old := stored.Sd.Cols
		t.writeTo(stored)
		// The server refuses another type at a column's position, as when one before it is dropped. So the columns from there on go first, and then come again.
		for i, all := 0, stored.Sd.Cols; i < min(len(old), len(all)); i++ {
			if old[i].Type != all[i].Type {
				stored.Sd.Cols = all[:i]
				if err := s.alterIf(ctx, stored, current); err != nil {
					return err
				}
				stored.Sd.Cols, current = all, t.Metadata
				break
			}
		}
		return s.alterIf(ctx, stored, current)
	})
}

func (s *session) alterIf(ctx context.Context, t *hive.Table, metadata string) error {
	return s.AlterTableWithEnvironmentContext(ctx, t.DbName, t.TableName, t, &hive.EnvironmentContext{Properties: map[string]string{
		"DO_NOT_UPDATE_STATS": "true", "expected_parameter_key": metadataKey, "expected_parameter_value": metadata,
	}})
}

// DropTable takes a table out of the metastore, and leaves its files. It fails with ErrNotFound if there is none.
func (c *Client) DropTable(ctx context.Context, database, name string) error {
	return c.call(ctx, "drop table "+database+"."+name, c.timeout, func(ctx context.Context, s *session) error {
		return s.DropTable(ctx, database, name, false)
	})
}
