package syntax

import (
	"cmp"
	"regexp"
	"slices"

	"dossier/model"
)

// scope is what the names in one SELECT can mean.
type scope struct {
	outer    *scope
	ctes     map[string]relation
	aliases  []string
	tables   []relation
	selected []column
	// multipliers are the origins of calls such as unnest in the select list, which decide how many rows come of one.
	multipliers origins
	inLambda    bool
}

func (s *scope) named(alias string) (found []relation) {
	for i, name := range s.aliases {
		if name == alias {
			found = append(found, s.tables[i])
		}
	}
	return found
}

// DuckDB tells columns of one name apart as value, value_1 and so on.
var numbered = regexp.MustCompile(`[_:]\d+$`)

// IsNumbered reports whether DuckDB could have made the name up in that way.
func IsNumbered(name string) bool { return numbered.MatchString(name) }

// resolve joins every meaning that a dotted name could have, so that it need not copy DuckDB's precedence.
func (s *scope) resolve(names []string) (all origins, known bool) {
	if s == nil {
		return nil, false
	}
	sure := false
	match := func(r relation, name string) {
		for _, c := range r.columns {
			if c.name == name {
				all = union(all, c.from)
				sure = true
			}
		}
		if r.open {
			all = union(all, r.conditions)
			known = true
		}
	}
	for _, r := range s.tables {
		match(r, names[0])
	}
	for i, name := range names {
		for _, r := range s.named(name) {
			if i+1 < len(names) {
				match(r, names[i+1])
			} else if !sure { // the whole row
				all = union(all, r.whole())
				known = true
			}
		}
	}
	for _, r := range s.tables {
		if !sure || slices.ContainsFunc(names, IsNumbered) {
			all = union(all, r.autoNamed().whole())
		}
	}
	inTables := sure
	match(relation{columns: s.selected}, names[0])
	if inTables {
		return all, true
	}
	further, found := s.outer.resolve(names)
	return union(all, further), known || sure || found
}

func (s *scope) cte(name string) (relation, bool) {
	for ; s != nil; s = s.outer {
		if r, found := s.ctes[name]; found {
			return r, true
		}
	}
	return relation{}, false
}

// from adds the tables of a FROM clause to the scope, and gives what a star stands for.
func (t *tracer) from(ref Node, s *scope) (r relation) {
	alias := ref.Text("alias")
	switch ref.Text("type") {
	case "EMPTY":
		return r
	case "JOIN":
		r = t.join(ref, s)
		if alias == "" {
			return r
		}
	case "BASE_TABLE":
		var found bool
		r, found = s.cte(RelationName(ref))
		if !found || len(ref.Child("qualified_name").List("path")) > 1 {
			r = t.stored(RelationName(ref))
		}
		alias = cmp.Or(alias, ref.Text("table_name"))
	case "SUBQUERY":
		r = t.query(ref.Child("subquery").Child("node"), s)
	case "TABLE_FUNCTION":
		r = relation{conditions: t.expression(ref["function"], s), open: true}
		alias = cmp.Or(alias, ref.Child("function").Text("function_name"))
	case "EXPRESSION_LIST":
		for range ref.List("values")[0].([]any) {
			r.columns = append(r.columns, column{from: t.expression(ref["values"], s)})
		}
	default:
		t.gaveUp = true
	}
	r = r.renamed(ref.Names("column_name_alias"))
	s.aliases, s.tables = append(s.aliases, model.Fold(alias)), append(s.tables, r)
	return r
}

func (t *tracer) join(ref Node, s *scope) relation {
	left, right := t.from(ref.Child("left"), s), t.from(ref.Child("right"), s)
	on := t.expression(ref["condition"], s)
	r := relation{columns: slices.Clone(left.columns), conditions: union(left.conditions, right.conditions, on), open: left.open || right.open}
	kind, using := ref.Text("ref_type"), ref.Names("using_columns")
	t.gaveUp = t.gaveUp || !slices.Contains([]string{"REGULAR", "CROSS", "ASOF", "NATURAL"}, kind) || (r.open && (kind == "NATURAL" || using != nil))
	merged := 0
	for _, c := range right.columns {
		i := slices.IndexFunc(left.columns, func(l column) bool { return l.name == c.name })
		if i >= 0 && (kind == "NATURAL" || slices.Contains(using, c.name)) {
			merged++
			r.columns[i].from = union(r.columns[i].from, c.from)
			r.conditions = union(r.conditions, r.columns[i].from)
		} else if how := ref.Text("join_type"); how != "SEMI" && how != "ANTI" {
			r.columns = append(r.columns, c)
		}
	}
	byAutoName := (kind == "NATURAL" || slices.ContainsFunc(using, IsNumbered)) && len(left.autoNamed().columns)+len(right.autoNamed().columns) > 0
	t.gaveUp = t.gaveUp || byAutoName || (using != nil && merged != len(using))
	return r
}
