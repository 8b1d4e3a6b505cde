package metastore

import (
	"context"

	hive "github.com/beltran/gohive/hive_metastore"
)

// Database is what Dossier reads and sets of a database.
type Database struct {
	Name, Description string
	// Location is its folder, which the server makes. If it is empty, that is one in the server's warehouse.
	Location   string
	Parameters map[string]string
}

// Database reads a database, or fails with ErrNotFound.
func (c *Client) Database(ctx context.Context, name string) (found Database, err error) {
	err = c.call(ctx, "read database "+name, c.timeout, func(ctx context.Context, s *session) error {
		stored, err := s.GetDatabase(ctx, name)
		if err == nil {
			found = Database{Name: stored.Name, Description: stored.Description, Location: stored.LocationUri, Parameters: stored.Parameters}
		}
		return err
	})
	return found, err
}

// CreateDatabase makes a database, or fails with ErrExists.
func (c *Client) CreateDatabase(ctx context.Context, d Database) error {
	return c.call(ctx, "create database "+d.Name, c.timeout, func(ctx context.Context, s *session) error {
		// The Thrift code cannot leave a location out, and the server refuses an empty one. The default database is at the root of its warehouse.
		if d.Location == "" {
			root, err := s.GetDatabase(ctx, "default")
			if err != nil {
				return err
			}
			d.Location = root.LocationUri + "/" + d.Name + ".db"
		}
		return s.CreateDatabase(ctx, &hive.Database{
			Name: d.Name, Description: d.Description, LocationUri: d.Location, Parameters: d.Parameters,
			OwnerName: &c.user, OwnerType: new(hive.PrincipalType_USER),
		})
	})
}

// AlterDatabase sets some parameters of a database, and removes those that are given as "". Before Hive 3, nothing else of it can change.
func (c *Client) AlterDatabase(ctx context.Context, name string, parameters map[string]string) error {
	return c.call(ctx, "alter database "+name, c.timeout, func(ctx context.Context, s *session) error {
		stored, err := s.GetDatabase(ctx, name)
		if err != nil {
			return err
		}
		stored.Parameters = merged(stored.Parameters, parameters)
		return s.AlterDatabase(ctx, name, stored)
	})
}

func merged(old, changes map[string]string) map[string]string {
	if old == nil {
		old = map[string]string{}
	}
	for key, value := range changes {
		old[key] = value
		if value == "" {
			delete(old, key)
		}
	}
	return old
}
