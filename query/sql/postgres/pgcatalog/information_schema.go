package pgcatalog

import (
	"maps"

	"dossier/query/sql/postgres/datum"
)

func init() {
	view := func(name, columns string, rows func(*Catalog) []row) {
		declare(informationSchema, name, 0, columns, rows)
	}
	const (
		table      = "table_catalog name dossier, table_schema name, table_name name"
		constraint = "constraint_catalog name dossier, constraint_schema name, constraint_name name"
	)

	view("information_schema_catalog_name", "catalog_name name dossier", func(*Catalog) []row { return []row{{}} })
	view("character_sets", "character_set_name name UTF8, character_repertoire name UCS, form_of_use name UTF8", func(*Catalog) []row { return []row{{}} })
	view("schemata", "catalog_name name dossier, schema_name name, schema_owner name dossier", func(*Catalog) []row {
		return each(schemas(), func(name string) row { return row{"schema_name": name} })
	})
	view("tables", table+", table_type varchar, is_insertable_into varchar NO, is_typed varchar NO", func(c *Catalog) []row {
		return each(c.Relations, func(r *Relation) row { return r.with(row{"table_type": pick(r.IsView, "VIEW", "BASE TABLE")}) })
	})
	view("views", table+", view_definition varchar, check_option varchar NONE, is_updatable varchar NO", func(c *Catalog) []row {
		return each(c.views(), func(r *Relation) row { return r.with(row{}) })
	})
	view("columns", table+`, column_name name, ordinal_position int4, column_default varchar, is_nullable varchar, data_type varchar,
		character_maximum_length int4 null, character_octet_length int4 null, numeric_precision int4 null, numeric_precision_radix int4 null,
		numeric_scale int4 null, datetime_precision int4 null, interval_type varchar, character_set_name name, collation_name name, domain_schema name,
		domain_name name, udt_catalog name dossier, udt_schema name pg_catalog, udt_name name, is_identity varchar NO, identity_generation varchar,
		is_generated varchar NEVER, generation_expression varchar, is_updatable varchar NO`, func(c *Catalog) []row { return c.eachColumn(describeColumn) })
	view("table_privileges", "grantor name dossier, grantee name, "+table+", privilege_type varchar SELECT, is_grantable varchar NO", func(c *Catalog) []row {
		return each(c.Relations, func(r *Relation) row { return r.with(row{"grantee": c.Role}) })
	})
	view("table_constraints", constraint+", "+table+", constraint_type varchar, is_deferrable varchar NO, initially_deferred varchar NO, enforced varchar",
		func(c *Catalog) []row {
			return append(each(c.keyed(), func(r *Relation) row {
				return r.constrained(r.keyName(), row{"constraint_type": "PRIMARY KEY", "enforced": "YES"})
			}), each(c.ForeignKeys, func(k *ForeignKey) row {
				return k.From.constrained(k.name, row{"constraint_type": "FOREIGN KEY", "enforced": "NO"})
			})...)
		})
	view("key_column_usage", constraint+", "+table+", column_name name, ordinal_position int4, position_in_unique_constraint int4 null",
		func(c *Catalog) []row {
			return c.keyColumns(func(k *ForeignKey) (*Relation, []int) { return k.From, k.Columns })
		})
	view("constraint_column_usage", table+", column_name name, "+constraint, func(c *Catalog) []row {
		return c.keyColumns(func(k *ForeignKey) (*Relation, []int) { return k.To, k.To.Key })
	})
	view("referential_constraints", constraint+`, unique_constraint_catalog name dossier, unique_constraint_schema name, unique_constraint_name name,
		match_option varchar NONE, update_rule varchar NO ACTION, delete_rule varchar NO ACTION`, func(c *Catalog) []row {
		return each(c.ForeignKeys, func(k *ForeignKey) row {
			return k.From.constrained(k.name, row{"unique_constraint_schema": k.To.Schema, "unique_constraint_name": k.To.keyName()})
		})
	})
	view("routines", `specific_schema name, specific_name name, routine_catalog name, routine_schema name, routine_name name, routine_type varchar,
		data_type varchar`, nil)
}

// with adds the relation's name to a row.
func (r *Relation) with(values row) row {
	maps.Copy(values, row{"table_schema": r.Schema, "table_name": r.Name})
	return values
}

func (r *Relation) constrained(name string, values row) row {
	maps.Copy(values, row{"constraint_schema": r.Schema, "constraint_name": name})
	return r.with(values)
}

func describeColumn(r *Relation, position int, c Column) row {
	values := r.with(row{
		"column_name": c.Name, "ordinal_position": position, "is_nullable": pick(c.NotNull, "NO", "YES"), "data_type": c.Spelled, "udt_name": c.Kind.Name,
	})
	maps.Copy(values, map[*datum.Kind]row{
		datum.Text:        {"character_octet_length": 1 << 30},
		datum.Int8:        {"numeric_precision": 64, "numeric_precision_radix": 2, "numeric_scale": 0},
		datum.Float8:      {"numeric_precision": 53, "numeric_precision_radix": 2},
		datum.Numeric:     {"numeric_precision": c.Precision, "numeric_precision_radix": 10, "numeric_scale": c.Scale},
		datum.Date:        {"datetime_precision": 0},
		datum.Timestamp:   {"datetime_precision": 6},
		datum.Timestamptz: {"datetime_precision": 6},
	}[c.Kind])
	return values
}

// keyColumns lists the columns of each primary key, and those of one side of each foreign key.
func (c *Catalog) keyColumns(side func(*ForeignKey) (*Relation, []int)) (rows []row) {
	for _, r := range c.keyed() {
		for i, name := range r.names(r.Key) {
			rows = append(rows, r.constrained(r.keyName(), row{"column_name": name, "ordinal_position": i + 1}))
		}
	}
	for _, k := range c.ForeignKeys {
		r, positions := side(k)
		for i, name := range r.names(positions) {
			rows = append(rows, r.constrained(k.name, row{"column_name": name, "ordinal_position": i + 1, "position_in_unique_constraint": i + 1}))
		}
	}
	return rows
}
