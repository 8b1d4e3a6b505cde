package pgcatalog

import (
	"fmt"
	"strings"

	"dossier/query/sql/postgres/datum"
)

// Lookup is a function in DuckDB from text to text, which gives null for a key that it lacks. The catalog's functions are made of these.
// Unlike a subquery, one can stand anywhere in a query.
type Lookup string

// The lookups. A key of two parts has a space between them.
const (
	ClassName            Lookup = "catalog_class_name"
	ClassOID             Lookup = "catalog_class_oid"
	ClassIsVisible       Lookup = "catalog_class_is_visible"
	ColumnNumber         Lookup = "catalog_column_number"
	NamespaceName        Lookup = "catalog_namespace_name"
	NamespaceOID         Lookup = "catalog_namespace_oid"
	ProcName             Lookup = "catalog_proc_name"
	ProcOID              Lookup = "catalog_proc_oid"
	TypeOID              Lookup = "catalog_type_oid"
	Description          Lookup = "catalog_description"
	ConstraintDefinition Lookup = "catalog_constraint_definition"
	IndexDefinition      Lookup = "catalog_index_definition"
	RoleName             Lookup = "catalog_role_name"
)

type put func(key, value any)

var lookups = map[Lookup]func(*Catalog, put){
	ClassName: func(c *Catalog, put put) {
		c.eachClass(func(oid uint32, r *Relation, name string) { put(oid, c.Spell(r, name)) })
	},
	ClassOID: func(c *Catalog, put put) {
		c.eachClass(func(oid uint32, r *Relation, name string) {
			put(r.Schema+" "+name, oid)
			put(Database+" "+r.Schema+" "+name, oid)
			if c.isVisible(r) {
				put(name, oid)
			}
		})
	},
	ClassIsVisible: func(c *Catalog, put put) {
		c.eachClass(func(oid uint32, r *Relation, _ string) { put(oid, c.isVisible(r)) })
	},
	ColumnNumber: func(c *Catalog, put put) {
		for _, r := range c.Relations {
			for i, column := range r.Columns {
				put(fmt.Sprint(r.OID, " ", column.Name), i+1)
				put(fmt.Sprint(r.OID, " ", i+1), i+1)
			}
		}
	},
	NamespaceName: func(_ *Catalog, put put) {
		for name, oid := range schemaOIDs {
			put(oid, name)
		}
	},
	NamespaceOID: func(_ *Catalog, put put) {
		for name, oid := range schemaOIDs {
			put(name, oid)
		}
	},
	ProcName: func(_ *Catalog, put put) {
		for name, oid := range procOIDs {
			put(oid, name)
		}
	},
	ProcOID: func(_ *Catalog, put put) {
		for name, oid := range procOIDs {
			put(name, oid)
			put(systemSchema+" "+name, oid)
		}
	},
	TypeOID: func(_ *Catalog, put put) {
		put("int", datum.Int4.OID)
		put("decimal", datum.Numeric.OID)
		for _, k := range datum.Kinds {
			put(k.Name, k.OID)
			put(systemSchema+"."+k.Name, k.OID)
			put(k.Spelled, k.OID)
		}
	},
	Description: func(c *Catalog, put put) {
		for _, d := range descriptions(c) {
			put(fmt.Sprint(d["objoid"], " ", d["objsubid"]), d["description"])
		}
	},
	ConstraintDefinition: func(c *Catalog, put put) {
		for _, r := range c.keyed() {
			put(r.keyOID, "PRIMARY KEY "+r.list(r.Key))
		}
		for _, k := range c.ForeignKeys {
			put(k.oid, fmt.Sprintf("FOREIGN KEY %s REFERENCES %s%s NOT VALID", k.From.list(k.Columns), c.Spell(k.To, k.To.Name), k.To.list(k.To.Key)))
		}
	},
	IndexDefinition: func(c *Catalog, put put) {
		for _, r := range c.keyed() {
			put(fmt.Sprint(r.indexOID, " 0"), r.indexDefinition())
			for i, name := range r.names(r.Key) {
				put(fmt.Sprint(r.indexOID, " ", i+1), datum.QuoteName(name))
			}
		}
	},
	RoleName: func(c *Catalog, put put) {
		put(ownerOID, Database)
		put(ownerOID+1, c.Role)
	},
}

// Entries has all that a lookup knows.
func (c *Catalog) Entries(l Lookup) map[string]string {
	entries := map[string]string{}
	lookups[l](c, func(key, value any) { entries[fmt.Sprint(key)] = fmt.Sprint(value) })
	return entries
}

// eachClass visits the relations and their indexes.
func (c *Catalog) eachClass(visit func(oid uint32, r *Relation, name string)) {
	for _, r := range c.All() {
		visit(r.OID, r, r.Name)
		if r.Key != nil {
			visit(r.indexOID, r, r.keyName())
		}
	}
}

// list writes columns as a definition has them.
func (r *Relation) list(positions []int) string {
	names := r.names(positions)
	for i, name := range names {
		names[i] = datum.QuoteName(name)
	}
	return "(" + strings.Join(names, ", ") + ")"
}

func (r *Relation) indexDefinition() string {
	return fmt.Sprintf("CREATE UNIQUE INDEX %s ON %s.%s USING btree %s", datum.QuoteName(r.keyName()), r.Schema, datum.QuoteName(r.Name), r.list(r.Key))
}
