// Package pgcatalog presents the model as PostgreSQL's catalog: pg_catalog and information_schema, as far as tools read them.
//
// Invariant: every row is made from the Relations and ForeignKeys that a Catalog is given, so it tells a role of nothing but what that role may read.
package pgcatalog

import (
	"fmt"
	"hash/fnv"
	"slices"
	"strings"

	"dossier/query/sql/postgres/datum"
	"dossier/query/sql/postgres/setting"
)

// Database is the name of the only one.
const Database = "dossier"

// Catalog is what one role may read, in one session.
type Catalog struct {
	// Holds asks DuckDB whether a constant condition is true. It is nil if the query is only described.
	Holds       func(condition string) bool
	Role        string
	Settings    setting.Values
	Relations   []*Relation
	ForeignKeys []*ForeignKey

	taken map[uint32]bool
}

// Relation is a table or a view.
type Relation struct {
	OID                       uint32
	Schema, Name, Description string
	IsView                    bool
	Columns                   []Column
	// Key has the positions of the primary key's columns, from 1.
	Key []int
	// SQL is its name in DuckDB.
	SQL string
	// Refusal, if set, is why it cannot be read now.
	Refusal error

	keyOID, indexOID uint32
	// rows is set for the catalog's own relations.
	rows func(*Catalog) []row
}

// Column is one of a relation's.
type Column struct {
	datum.Column
	Description string
	NotNull     bool
	// SQL is its name in DuckDB, which is not cut to PostgreSQL's length.
	SQL string

	// usual is the value that it has in a row of the catalog that gives none.
	usual any
}

// ForeignKey says that some columns of a relation hold the key of another. Dossier does not enforce it.
type ForeignKey struct {
	From, To *Relation
	// Columns has their positions, in the order of the other's key.
	Columns []int

	oid  uint32
	name string
}

const (
	systemSchema      = "pg_catalog"
	informationSchema = "information_schema"
	// Every object has this owner.
	ownerOID = 10
)

var schemaOIDs = map[string]uint32{systemSchema: 11, "public": 2200, "history": 2201, "system": 2202, informationSchema: 2203}

// newOID comes from a name, so that it outlasts changes of the model, and tells nothing of how many objects are hidden from the role.
func (c *Catalog) newOID(name string) uint32 {
	const firstUserOID = 16384
	hash := fnv.New32a()
	hash.Write([]byte(name))
	oid := firstUserOID + hash.Sum32()>>2
	for c.taken[oid] {
		oid++
	}
	if c.taken == nil {
		c.taken = map[uint32]bool{}
	}
	c.taken[oid] = true
	return oid
}

// Clip cuts a name as PostgreSQL's parser does. The model's names are ASCII.
func Clip(name string) string { return name[:min(len(name), datum.LongestName)] }

// Add gives a relation its OIDs.
func (c *Catalog) Add(r *Relation) {
	r.OID, r.keyOID, r.indexOID = c.newOID(r.SQL), c.newOID("key "+r.SQL), c.newOID("index "+r.SQL)
	c.Relations = append(c.Relations, r)
}

// Refer adds a foreign key, unless it is there already.
func (c *Catalog) Refer(from *Relation, columns []int, to *Relation) {
	if slices.ContainsFunc(c.ForeignKeys, func(k *ForeignKey) bool { return k.From == from && k.To == to && slices.Equal(k.Columns, columns) }) {
		return
	}
	stem := from.Name + "_" + strings.Join(from.names(columns), "_")
	name := suffixed(stem, "_fkey")
	for n := 1; slices.ContainsFunc(c.ForeignKeys, func(k *ForeignKey) bool { return k.name == name }); n++ {
		name = suffixed(stem, fmt.Sprint("_fkey", n))
	}
	c.ForeignKeys = append(c.ForeignKeys, &ForeignKey{From: from, To: to, Columns: columns, oid: c.newOID(name), name: name})
}

func suffixed(stem, suffix string) string {
	return stem[:min(len(stem), datum.LongestName-len(suffix))] + suffix
}

func (r *Relation) keyName() string { return suffixed(r.Name, "_pkey") }

func (r *Relation) names(positions []int) (names []string) {
	for _, position := range positions {
		names = append(names, r.Columns[position-1].Name)
	}
	return names
}

// SearchPath has the schemas that a name is looked for in. With implicit, pg_catalog is first unless the setting places it.
func (c *Catalog) SearchPath(implicit bool) (schemas []string) {
	if implicit && !slices.Contains(c.Settings.SearchPath, systemSchema) {
		schemas = append(schemas, systemSchema)
	}
	for _, schema := range c.Settings.SearchPath {
		if schema == "$user" {
			schema = c.Role
		}
		if schemaOIDs[schema] != 0 && !slices.Contains(schemas, schema) {
			schemas = append(schemas, schema)
		}
	}
	return schemas
}

// All has the catalog's own relations too.
func (c *Catalog) All() []*Relation { return slices.Concat(c.Relations, own) }

// Find gives nil if there is no such relation. Without a schema it follows the search path.
func (c *Catalog) Find(schema, name string) *Relation {
	schemas := []string{schema}
	if schema == "" {
		schemas = c.SearchPath(true)
	}
	for _, schema := range schemas {
		for _, relations := range [][]*Relation{c.Relations, own} {
			if i := slices.IndexFunc(relations, func(r *Relation) bool { return r.Name == name && r.Schema == schema }); i >= 0 {
				return relations[i]
			}
		}
	}
	return nil
}

// isVisible reports whether the search path finds the relation.
func (c *Catalog) isVisible(r *Relation) bool { return c.Find("", r.Name) == r }

// Spell writes the name of a relation, or of its index, with its schema only if that is needed.
func (c *Catalog) Spell(r *Relation, name string) string {
	if c.isVisible(r) {
		return datum.QuoteName(name)
	}
	return r.Schema + "." + datum.QuoteName(name)
}
