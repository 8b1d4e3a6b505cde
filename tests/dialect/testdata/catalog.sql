-- The facts that tools ask of the catalog. Each must give PostgreSQL's answer, in PostgreSQL's order.

-- Power BI and Npgsql: types by how they are sent, tables, columns, and keys on both sides.
select t.oid, t.typname, t.typtype, p.proname = 'array_recv' as is_array, coalesce(r.rngsubtype, t.typelem) as element, t.typnotnull
from pg_type t join pg_namespace n on n.oid = t.typnamespace join pg_proc p on p.oid = t.typreceive
left join pg_range r on r.rngtypid = t.oid left join pg_class c on c.oid = t.typrelid
where n.nspname = 'pg_catalog' and t.typname in ('int8', 'numeric', '_numeric', 'text', '_text', 'timestamptz', 'json', 'bool') order by t.oid;
select t.oid, e.enumlabel from pg_enum e join pg_type t on t.oid = e.enumtypid order by 1, e.enumsortorder;
select character_set_name::text from information_schema.character_sets;
select table_schema, table_name, table_type from information_schema.tables where table_schema = 'public' order by table_name;
select column_name, ordinal_position, is_nullable, data_type, numeric_precision, numeric_scale, datetime_precision, udt_name
from information_schema.columns where table_schema = 'public' and table_name = 'policy' order by ordinal_position;
select fk.table_name, fk.column_name, pk.table_name, pk.column_name, fk.ordinal_position, r.constraint_schema || '_' || r.constraint_name
from information_schema.referential_constraints r
join information_schema.key_column_usage fk on (fk.constraint_schema, fk.constraint_name) = (r.constraint_schema, r.constraint_name)
join information_schema.key_column_usage pk on (pk.constraint_schema, pk.constraint_name) = (r.unique_constraint_schema, r.unique_constraint_name)
and pk.ordinal_position = fk.position_in_unique_constraint order by 1, 5;
select k.table_name, k.column_name, k.ordinal_position, c.constraint_type
from information_schema.table_constraints c join information_schema.key_column_usage k using (constraint_schema, constraint_name)
where c.table_schema = 'public' and c.constraint_type in ('PRIMARY KEY', 'UNIQUE') order by 1, 3;

-- Tableau: relations by pattern, their columns' types, and the columns of keys by position.
select c.relname, c.relkind, d.description from pg_catalog.pg_class c join pg_catalog.pg_namespace n on n.oid = c.relnamespace
left join pg_catalog.pg_description d on d.objoid = c.oid and d.objsubid = 0 and d.classoid = 'pg_class'::regclass
where n.nspname like 'pub%' and c.relname like 'claim\_%' and c.relkind in ('r', 'v', 'm', 'p') order by 1;
select a.attname, a.atttypid, a.atttypmod, a.attlen, a.attnotnull, t.typtype, row_number() over (partition by a.attrelid order by a.attnum)
from pg_attribute a join pg_type t on t.oid = a.atttypid where a.attrelid = 'public.claim'::regclass and a.attnum > 0 and not a.attisdropped order by a.attnum;
select a.attname, (k.key).n from (select indrelid, information_schema._pg_expandarray(indkey) as key from pg_index where indisprimary) k
join pg_attribute a on a.attrelid = k.indrelid and a.attnum = (k.key).x where k.indrelid = 'claim_line'::regclass order by 2;
select c.conname, own.attname, other.attname, c.confupdtype, c.confdeltype from pg_constraint c, generate_series(1, 32) as at(i), pg_attribute own, pg_attribute other
where c.contype = 'f' and (own.attrelid, own.attnum) = (c.conrelid, c.conkey[i]) and (other.attrelid, other.attnum) = (c.confrelid, c.confkey[i]) order by 1;

-- Metabase: what may be read, with descriptions, generated columns and foreign keys.
select t.tablename, has_table_privilege(current_user, format('%I.%I', t.schemaname, t.tablename), 'select'), has_schema_privilege(t.schemaname, 'usage'),
s.relname from (select schemaname, tablename from pg_tables union select schemaname, viewname from pg_views union select schemaname, matviewname from pg_matviews) t
left join pg_stat_user_tables s on s.schemaname = t.schemaname and s.relname = t.tablename where t.schemaname !~ '^(pg_|information_schema|history|system)' order by 1;
select column_name, is_identity, is_generated, column_default, col_description(format('%I.%I', table_schema, table_name)::regclass, ordinal_position::int)
from information_schema.columns where table_schema = 'public' and table_name = 'policy' order by ordinal_position;
select attname, has_column_privilege(attrelid, attnum, 'select'), has_database_privilege(current_database(), 'connect') from pg_attribute
where attrelid = 'claim'::regclass and attnum > 0 order by attnum;
select c.conrelid::regclass, a.attname, c.confrelid::regclass from pg_constraint c join pg_attribute a on a.attrelid = c.conrelid and a.attnum = any (c.conkey)
where c.contype = 'f'::char order by c.conname;

-- Grafana: the version, an extension, and the tables on the search path.
select current_setting('server_version_num')::int / 10000, (select extversion from pg_extension where extname = 'timescaledb');
select quote_ident(table_name) from information_schema.tables where quote_ident(table_schema) in (
select case when trim(path[i]) = '"$user"' then user else trim(path[i]) end
from string_to_array(current_setting('search_path'), ',') path, generate_series(array_lower(path, 1), array_upper(path, 1)) i) order by 1;
select quote_ident(column_name), data_type from information_schema.columns
where table_schema = 'public' and table_name = (parse_ident('public.claim_line'))[array_length(parse_ident('public.claim_line'), 1)] order by ordinal_position;

-- DBeaver: relations with their partitions, columns with their defaults, indexes and constraints.
select c.relname, c.relispartition, pg_get_expr(c.relpartbound, c.oid), pg_get_partkeydef(c.oid), obj_description(c.oid, 'pg_class'), c.relhasindex
from pg_class c where c.relnamespace = 'public'::regnamespace and c.relkind not in ('i', 'I', 'c') order by 1;
select a.attname, format_type(a.atttypid, a.atttypmod), a.atttypid::regtype, pg_get_expr(d.adbin, d.adrelid, true), a.attidentity, dep.objid
from pg_attribute a left join pg_attrdef d on (d.adrelid, d.adnum) = (a.attrelid, a.attnum)
left join pg_depend dep on dep.refobjid = a.attrelid and dep.refobjsubid = a.attnum and dep.deptype = 'i'
where a.attrelid = to_regclass('policy') and a.attnum > 0 order by a.attnum;
select c.relname, i.indkey, i.indkey[0], i.indisunique, m.amname, pg_get_indexdef(i.indexrelid), pg_get_indexdef(i.indexrelid, 1, true)
from pg_index i join pg_class c on c.oid = i.indexrelid join pg_am m on m.oid = c.relam where c.relnamespace = 'public'::regnamespace order by 1;
select conname, contype, conkey, confkey, convalidated, pg_get_constraintdef(oid) from pg_constraint where connamespace = 'public'::regnamespace order by 1;
select current_schema(), current_schemas(true), pg_encoding_to_char(encoding), datallowconn from pg_database where datname = current_database();

-- Data frames and DuckDB's scanner
select typname, typsend::text, typreceive::text, typarray from pg_type where typname in ('int8', 'numeric', 'date', '_text') order by 1;
select tablename, indexname, indexdef from pg_indexes where schemaname = 'public' order by 1;
