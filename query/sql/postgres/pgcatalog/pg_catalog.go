package pgcatalog

import (
	"maps"
	"slices"

	"dossier/query/sql/postgres/datum"
	"dossier/query/sql/postgres/setting"
)

const (
	classOID            = 1259
	heapOID, btreeOID   = 2, 403
	defaultCollationOID = 100
)

func init() {
	pg := func(name string, oid uint32, columns string, rows func(*Catalog) []row) {
		declare(systemSchema, name, oid, columns, rows)
	}
	one := func(*Catalog) []row { return []row{{}} }

	pg("pg_namespace", 2615, "oid oid, nspname name, nspowner oid 10, nspacl _text", func(*Catalog) []row {
		return each(schemas(), func(name string) row { return row{"oid": schemaOIDs[name], "nspname": name} })
	})
	pg("pg_class", classOID, `oid oid, relname name, relnamespace oid, reltype oid, reloftype oid, relowner oid 10, relam oid, relfilenode oid,
		reltablespace oid, relpages int4, reltuples float4 -1, relallvisible int4, reltoastrelid oid, relhasindex bool, relisshared bool,
		relpersistence char p, relkind char r, relnatts int2, relchecks int2, relhasrules bool, relhastriggers bool, relhassubclass bool,
		relrowsecurity bool, relforcerowsecurity bool, relispopulated bool true, relreplident char d, relispartition bool, relrewrite oid,
		relacl _text, reloptions _text, relpartbound text`, classes)
	pg("pg_attribute", 1249, `attrelid oid, attname name, atttypid oid, attstattarget int4 -1, attlen int2, attnum int2, attndims int4,
		attcacheoff int4 -1, atttypmod int4, attbyval bool, attalign char i, attstorage char p, attcompression char '', attnotnull bool, atthasdef bool,
		atthasmissing bool, attidentity char '', attgenerated char '', attisdropped bool, attislocal bool true, attinhcount int4, attcollation oid,
		attacl _text, attoptions _text, attfdwoptions _text`, attributes)
	pg("pg_type", 1247, `oid oid, typname name, typnamespace oid 11, typowner oid 10, typlen int2, typbyval bool, typtype char, typcategory char,
		typispreferred bool, typisdefined bool true, typdelim char, typrelid oid, typsubscript regproc, typelem oid, typarray oid, typinput regproc,
		typoutput regproc, typreceive regproc, typsend regproc, typmodin regproc, typmodout regproc, typanalyze regproc, typalign char i,
		typstorage char p, typnotnull bool, typbasetype oid, typtypmod int4 -1, typndims int4, typcollation oid, typdefaultbin text, typdefault text,
		typacl _text`, types)
	pg("pg_proc", 1255, `oid oid, proname name, pronamespace oid 11, proowner oid 10, prolang oid 12, provariadic oid, prokind char f, prosecdef bool,
		proisstrict bool true, proretset bool, provolatile char i, pronargs int2, prorettype oid, proargtypes oidvector [], proallargtypes _oid,
		proargmodes _char, proargnames _text, prosrc text, proacl _text`, func(*Catalog) []row {
		return each(slices.Sorted(maps.Keys(procOIDs)), func(name string) row { return row{"oid": procOIDs[name], "proname": name} })
	})
	pg("pg_constraint", 2606, `oid oid, conname name, connamespace oid, contype char, condeferrable bool, condeferred bool, convalidated bool,
		conrelid oid, contypid oid, conindid oid, conparentid oid, confrelid oid, confupdtype char ' ', confdeltype char ' ', confmatchtype char ' ',
		conislocal bool true, coninhcount int4, connoinherit bool true, conkey _int2, confkey _int2, conpfeqop _oid, conppeqop _oid, conffeqop _oid,
		confdelsetcols _int2, conexclop _oid, conbin text`, constraints)
	pg("pg_index", 2610, `indexrelid oid, indrelid oid, indnatts int2, indnkeyatts int2, indisunique bool true, indnullsnotdistinct bool,
		indisprimary bool true, indisexclusion bool, indimmediate bool true, indisclustered bool, indisvalid bool true, indcheckxmin bool,
		indisready bool true, indislive bool true, indisreplident bool, indkey int2vector, indcollation oidvector, indclass oidvector,
		indoption int2vector, indexprs text, indpred text`, func(c *Catalog) []row {
		return each(c.keyed(), func(r *Relation) row {
			zeros := make([]int, len(r.Key))
			return row{
				"indexrelid": r.indexOID, "indrelid": r.OID, "indnatts": len(r.Key), "indnkeyatts": len(r.Key), "indkey": r.Key,
				"indcollation": zeros, "indclass": zeros, "indoption": zeros,
			}
		})
	})
	pg("pg_description", 2609, "objoid oid, classoid oid 1259, objsubid int4, description text", descriptions)
	pg("pg_database", 1262, `oid oid 1, datname name dossier, datdba oid 10, encoding int4 6, datlocprovider char c, datistemplate bool,
		datallowconn bool true, datconnlimit int4 -1, dattablespace oid 1663, datcollate text C, datctype text C.UTF-8, daticulocale text,
		datcollversion text, datacl _text`, one)
	pg("pg_tablespace", 1213, "oid oid 1663, spcname name pg_default, spcowner oid 10, spcacl _text, spcoptions _text", one)
	pg("pg_collation", 3456, "oid oid 100, collname name default, collnamespace oid 11, collowner oid 10, collprovider char d, collencoding int4 -1", one)
	pg("pg_am", 2601, "oid oid, amname name, amtype char", func(*Catalog) []row {
		return []row{{"oid": heapOID, "amname": "heap", "amtype": "t"}, {"oid": btreeOID, "amname": "btree", "amtype": "i"}}
	})
	pg("pg_opclass", 2616, "oid oid, opcmethod oid 403, opcname name default, opcnamespace oid 11, opcintype oid, opcdefault bool true", one)
	pg("pg_roles", 0, `rolname name, rolsuper bool, rolinherit bool true, rolcreaterole bool, rolcreatedb bool, rolcanlogin bool true,
		rolreplication bool, rolconnlimit int4 -1, rolvaliduntil timestamptz, rolbypassrls bool, rolconfig _text, oid oid`, func(c *Catalog) []row {
		return []row{{"oid": ownerOID, "rolname": Database}, {"oid": ownerOID + 1, "rolname": c.Role}}
	})
	pg("pg_user", 0, "usename name, usesysid oid, usecreatedb bool, usesuper bool, userepl bool, usebypassrls bool", func(c *Catalog) []row {
		return []row{{"usesysid": ownerOID, "usename": Database}, {"usesysid": ownerOID + 1, "usename": c.Role}}
	})
	pg("pg_settings", 0, "name text, setting text, unit text, category text, short_desc text, context text, vartype text", func(c *Catalog) []row {
		return each(c.Settings.All(), func(s setting.Setting) row { return row{"name": s.Name, "setting": s.Value} })
	})
	pg("pg_tables", 0, `schemaname name, tablename name, tableowner name dossier, tablespace name, hasindexes bool, hasrules bool, hastriggers bool,
		rowsecurity bool`, func(c *Catalog) []row {
		return each(c.tables(), func(r *Relation) row {
			return row{"schemaname": r.Schema, "tablename": r.Name, "hasindexes": r.Key != nil}
		})
	})
	pg("pg_views", 0, "schemaname name, viewname name, viewowner name dossier, definition text", func(c *Catalog) []row {
		return each(c.views(), func(r *Relation) row { return row{"schemaname": r.Schema, "viewname": r.Name} })
	})
	pg("pg_indexes", 0, "schemaname name, tablename name, indexname name, tablespace name, indexdef text", func(c *Catalog) []row {
		return each(c.keyed(), func(r *Relation) row {
			return row{"schemaname": r.Schema, "tablename": r.Name, "indexname": r.keyName(), "indexdef": r.indexDefinition()}
		})
	})
	// No count of rows is given, since it would tell a role with row filters of the others.
	pg("pg_stat_user_tables", 0, "relid oid, schemaname name, relname name, n_live_tup int8 null, n_dead_tup int8 null", func(c *Catalog) []row {
		return each(c.tables(), func(r *Relation) row { return row{"relid": r.OID, "schemaname": r.Schema, "relname": r.Name} })
	})

	pg("pg_attrdef", 2604, "oid oid, adrelid oid, adnum int2, adbin text", nil)
	pg("pg_auth_members", 1261, "roleid oid, member oid, grantor oid, admin_option bool", nil)
	pg("pg_depend", 2608, "classid oid, objid oid, objsubid int4, refclassid oid, refobjid oid, refobjsubid int4, deptype char", nil)
	pg("pg_enum", 3501, "oid oid, enumtypid oid, enumsortorder float4, enumlabel name", nil)
	pg("pg_extension", 3079, "oid oid, extname name, extowner oid, extnamespace oid, extrelocatable bool, extversion text", nil)
	pg("pg_foreign_table", 3118, "ftrelid oid, ftserver oid, ftoptions _text", nil)
	pg("pg_inherits", 2611, "inhrelid oid, inhparent oid, inhseqno int4, inhdetachpending bool", nil)
	pg("pg_matviews", 0, "schemaname name, matviewname name, matviewowner name, tablespace name, hasindexes bool, ispopulated bool, definition text", nil)
	pg("pg_partitioned_table", 3350, "partrelid oid, partstrat char, partnatts int2, partattrs int2vector", nil)
	pg("pg_policy", 3256, "oid oid, polname name, polrelid oid, polcmd char, polpermissive bool, polroles _oid, polqual text, polwithcheck text", nil)
	pg("pg_publication", 6104, "oid oid, pubname name, puballtables bool", nil)
	pg("pg_publication_namespace", 6237, "oid oid, pnpubid oid, pnnspid oid", nil)
	pg("pg_publication_rel", 6106, "oid oid, prpubid oid, prrelid oid, prqual text, prattrs int2vector", nil)
	pg("pg_range", 3541, "rngtypid oid, rngsubtype oid, rngmultitypid oid, rngcollation oid, rngsubopc oid", nil)
	pg("pg_rewrite", 2618, "oid oid, rulename name, ev_class oid, ev_type char, ev_enabled char, is_instead bool", nil)
	pg("pg_sequence", 2224, "seqrelid oid, seqtypid oid, seqstart int8, seqincrement int8, seqmax int8, seqmin int8, seqcache int8, seqcycle bool", nil)
	pg("pg_shdescription", 2396, "objoid oid, classoid oid, description text", nil)
	pg("pg_statistic_ext", 3381, "oid oid, stxrelid oid, stxname name, stxnamespace oid, stxstattarget int4, stxkeys int2vector, stxkind _char", nil)
	pg("pg_trigger", 2620, `oid oid, tgrelid oid, tgparentid oid, tgname name, tgfoid oid, tgtype int2, tgenabled char, tgisinternal bool,
		tgconstrrelid oid, tgconstraint oid, tgdeferrable bool, tginitdeferred bool, tgnargs int2, tgargs bytea`, nil)
}

func classes(c *Catalog) []row {
	class := func(oid uint32, r *Relation, name, kind string, method, columns int) row {
		return row{
			"oid": oid, "relname": name, "relnamespace": schemaOIDs[r.Schema], "relkind": kind, "relam": method, "relnatts": columns,
			"relhasindex": kind != "i" && r.Key != nil,
			// PostgreSQL keeps foreign keys by triggers, and psql looks for them only in a table that has some.
			"relhastriggers": kind == "r" && slices.ContainsFunc(c.ForeignKeys, func(k *ForeignKey) bool { return k.From == r || k.To == r }),
		}
	}
	// Drivers join pg_class to its own row, to tell descriptions of relations from others.
	return slices.Concat(
		each(append(c.tables(), ownNamed("pg_class")), func(r *Relation) row { return class(r.OID, r, r.Name, "r", heapOID, len(r.Columns)) }),
		each(c.views(), func(r *Relation) row { return class(r.OID, r, r.Name, "v", 0, len(r.Columns)) }),
		each(c.keyed(), func(r *Relation) row { return class(r.indexOID, r, r.keyName(), "i", btreeOID, len(r.Key)) }),
	)
}

func collationOf(k *datum.Kind) int { return pick(k.Category == datum.Strings, defaultCollationOID, 0) }

func attributes(c *Catalog) []row {
	attribute := func(oid uint32, position int, column Column) row {
		return row{
			"attrelid": oid, "attname": column.Name, "atttypid": column.OID, "attlen": column.Size, "attnum": position, "atttypmod": column.Typmod(),
			"attnotnull": column.NotNull, "attcollation": collationOf(column.Kind),
		}
	}
	rows := c.eachColumn(func(r *Relation, position int, column Column) row { return attribute(r.OID, position, column) })
	for _, r := range c.keyed() {
		for i, position := range r.Key {
			rows = append(rows, attribute(r.indexOID, i+1, r.Columns[position-1]))
		}
	}
	return rows
}

// procName is that of the function with which PostgreSQL reads or writes a kind. Drivers choose their own decoders by those names.
func procName(k *datum.Kind, role string) string {
	switch {
	case k.Element != nil && !k.IsVector():
		return "array_" + role
	case k.Category == datum.Times, k.Category == datum.Pseudo, k.In(datum.Interval, datum.Numeric, datum.JSON, datum.JSONB, datum.UUID):
		return k.Name + "_" + role
	}
	return k.Name + role
}

var procOIDs = func() map[string]int {
	const first = 13_000
	oids := map[string]int{}
	for _, k := range datum.Kinds {
		for _, role := range []string{"in", "out", "recv", "send"} {
			if name := procName(k, role); oids[name] == 0 {
				oids[name] = first + len(oids)
			}
		}
	}
	return oids
}()

func types(*Catalog) []row {
	return each(datum.Kinds, func(k *datum.Kind) row {
		values := row{
			"oid": k.OID, "typname": k.Name, "typlen": k.Size, "typcategory": string(k.Category), "typdelim": ",", "typcollation": collationOf(k),
			"typtype":  pick(k.Category == datum.Pseudo || k == datum.Unknown, "p", "b"),
			"typinput": procOIDs[procName(k, "in")], "typoutput": procOIDs[procName(k, "out")],
			"typreceive": procOIDs[procName(k, "recv")], "typsend": procOIDs[procName(k, "send")],
		}
		if k.Element != nil {
			values["typelem"] = k.Element.OID
		} else if k.Array != nil {
			values["typarray"] = k.Array.OID
		}
		return values
	})
}

// constraints has each foreign key as not validated, since a row may arrive before the one that it refers to.
func constraints(c *Catalog) []row {
	return append(each(c.keyed(), func(r *Relation) row {
		return row{
			"oid": r.keyOID, "conname": r.keyName(), "connamespace": schemaOIDs[r.Schema], "contype": "p", "convalidated": true, "conrelid": r.OID,
			"conindid": r.indexOID, "conkey": r.Key,
		}
	}), each(c.ForeignKeys, func(k *ForeignKey) row {
		return row{
			"oid": k.oid, "conname": k.name, "connamespace": schemaOIDs[k.From.Schema], "contype": "f", "conrelid": k.From.OID, "conindid": k.To.indexOID,
			"confrelid": k.To.OID, "confupdtype": "a", "confdeltype": "a", "confmatchtype": "s", "conkey": k.Columns, "confkey": k.To.Key,
		}
	})...)
}

func descriptions(c *Catalog) []row {
	rows := each(c.Relations, func(r *Relation) row { return row{"objoid": r.OID, "objsubid": 0, "description": r.Description} })
	rows = append(rows, c.eachColumn(func(r *Relation, position int, column Column) row {
		return row{"objoid": r.OID, "objsubid": position, "description": column.Description}
	})...)
	return slices.DeleteFunc(rows, func(values row) bool { return values["description"] == "" })
}
