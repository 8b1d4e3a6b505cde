//go:build services

package dialect

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
)

// names has what an expression may refer to, by kind.
type names map[string][]string

var (
	policyColumns = names{
		"int": {"p.id", "p.n"}, "num": {"p.premium", "p.rate"}, "float": {"p.risk"}, "text": {"p.holder", "p.status"}, "bool": {"p.live"},
		"date": {"p.starts"}, "ts": {"p.noted"}, "tstz": {"p.seen"}, "json": {"p.terms"},
	}
	joinedColumns = policyColumns.plus(names{"int": {"c.id", "c.policy_id"}, "num": {"c.paid"}, "text": {"c.cause"}, "date": {"c.opened"}})
	allKinds      = []string{"int", "int", "num", "num", "num", "float", "text", "text", "bool", "bool", "date", "ts", "tstz", "span", "json", "ints", "texts"}
	// Equal values of these kinds are written alike but for their zeros, so it does not matter which of them stands for a group.
	groupedKinds = []string{"int", "num", "num", "text", "bool", "date", "ts", "tstz", "ints"}
)

func (n names) plus(other names) names {
	all := maps.Clone(n)
	for kind, more := range other {
		all[kind] = slices.Concat(all[kind], more)
	}
	return all
}

type generator struct{ *rand.Rand }

func (g generator) pick(from []string) string { return from[g.IntN(len(from))] }

var (
	alternatives = regexp.MustCompile(`«[^»]*»`)
	hole         = regexp.MustCompile(`<[a-z]+>`)
)

// expand makes a form's choices, and fills its holes with expressions that nest up to that depth.
func (g generator) expand(form string, from names, depth int) string {
	form = alternatives.ReplaceAllStringFunc(form, func(choice string) string { return g.pick(strings.Split(strings.Trim(choice, "«»"), "¦")) })
	return hole.ReplaceAllStringFunc(form, func(kind string) string { return g.expression(strings.Trim(kind, "<>"), from, depth) })
}

func (g generator) expression(kind string, from names, depth int) string {
	if depth == 0 || g.IntN(5) == 0 {
		if len(from[kind]) > 0 && g.IntN(3) > 0 {
			return g.pick(from[kind])
		}
		return "(" + g.pick(literals[kind]) + ")"
	}
	form := g.pick(forms[kind])
	switch n := g.IntN(12); {
	case n == 0:
		form = g.pick(choices)
	case n == 1 && slices.Contains(orderedKinds, kind):
		form = g.pick(orderedChoices)
	}
	return "(" + g.expand(strings.ReplaceAll(form, "<same>", "<"+kind+">"), from, depth-1) + ")"
}

// selected is some expressions of any kinds.
func (g generator) selected(from names, depth int) string {
	items := make([]string, 1+g.IntN(3))
	for i := range items {
		items[i] = g.expression(g.pick(allKinds), from, depth)
	}
	return strings.Join(items, ", ")
}

// calls makes a few aggregates, each followed by a form.
func (g generator) calls(of map[string][]string, after string) (made names, all []string) {
	made = names{}
	for range 2 {
		kind := g.pick(slices.Sorted(maps.Keys(of)))
		call := "(" + g.expand(g.pick(of[kind])+"«¦¦ filter (where <bool>)»"+after, policyColumns, 1) + ")"
		made[kind], all = append(made[kind], call), append(all, call)
	}
	return made, all
}

const (
	direction = "«¦ desc¦ nulls first¦ desc nulls last»"
	frames    = "«¦ rows between 1 preceding and 1 following¦ rows 2 preceding¦ rows between current row and unbounded following exclude current row»"
)

// query also says whether the order of its rows is fixed.
func (g generator) query() (sql string, isOrdered bool) {
	depth := 1 + g.IntN(3)
	of := func(kind string) string { return g.expression(kind, policyColumns, min(depth, 2)) }
	form := func(text string) string { return g.expand(text, policyColumns, 1) }
	key := g.pick(groupedKinds)
	switch g.IntN(16) {
	case 0:
		return "select " + g.selected(nil, depth), true
	case 1:
		return "select p.id from policy p where " + g.expression("bool", policyColumns, depth), false
	case 2:
		return "select p.id from policy p order by " + of(g.pick(orderedKinds)) + form(direction+", p.id «¦limit 3¦limit 4 offset 2»"), true
	case 3:
		return fmt.Sprintf("select p.id, c.id, %s from policy p %s claim c on c.policy_id = p.id and %s",
			g.selected(joinedColumns, depth), form("«join¦left join¦right join¦full join»"), g.expression("bool", joinedColumns, 1)), false
	case 4, 5:
		grouped := of(key)
		made, all := g.calls([]map[string][]string{aggregates, aggregates, plainAggregates}[g.IntN(3)], "")
		return fmt.Sprintf("select %s as k, %s, %s from policy p group by %s%s", grouped, all[0], g.selected(made, 1), g.pick([]string{"1", "k", "rollup (1)"}),
			g.pick([]string{"", "", " having " + g.expression("bool", made, 1)})), false
	case 6:
		_, all := g.calls([]map[string][]string{aggregates, plainAggregates}[g.IntN(2)], "")
		return "select " + strings.Join(all, ", ") + form(", «sum¦avg»(abs(<float>)::float8) from policy p where <bool>"), true
	case 7:
		_, all := g.calls(aggregates, " over («¦partition by <"+key+"> »order by «<num>"+direction+", ¦»p.id"+frames+")")
		return "select p.id, " + strings.Join(all, ", ") + " from policy p", false
	case 8:
		return form("select p.id, «rank¦dense_rank¦percent_rank¦cume_dist»() over (order by <" + key + ">" + direction + "), " +
			"«lag(<num>)¦lead(<int>, 2, <int>)¦first_value(<text>)¦last_value(<span>)¦nth_value(<date>, 2)¦ntile(3)¦row_number()» over w, " +
			"count(*) over (order by «p.n range 5¦p.premium desc range 100.5¦p.starts range '1 year'¦p.status groups 1» preceding) " +
			"from policy p window w as (partition by p.live order by p.id" + frames + ")"), false
	case 9:
		return fmt.Sprintf("select %s from policy p %s select %s from policy p order by 1%s",
			of(key), form("«union¦union all¦intersect¦except¦except all»"), of(key), form(direction)), true
	case 10:
		if g.IntN(2) == 0 {
			return "select distinct " + of(key) + " from policy p order by 1" + form(direction), true
		}
		return "select distinct on (k) p.id, " + of(key) + " as k from policy p order by k" + form(direction+", p.id desc"), true
	case 11:
		inner, kind := names{}, g.pick(allKinds)
		inner[kind], inner[key] = []string{"s.x"}, append(inner[key], "s.y")
		rows, outer := fmt.Sprintf("(select p.id, %s as x, %s as y from policy p)", of(kind), of(key)), g.expression(kind, inner, depth)
		return g.pick([]string{"with s as " + rows + " select s.id, " + outer + " from s", "select s.*, " + outer + " from " + rows + " s"}), false
	case 12:
		return form("select p.id, «unnest(<texts>)¦generate_series(<small>, <small>)¦generate_series(<date>, <date> + 1, '9 years')», «u¦u.*» from policy p" +
			"«, ¦ cross join lateral »«unnest(<ints>)¦generate_series(1, <small>)¦regexp_split_to_table(<text>, ',')» u"), false
	}
	return "select p.id, " + g.selected(policyColumns, depth) + " from policy p", false
}
