package property

import (
	"fmt"
	"strings"
)

// Every table, subquery and view here has the columns id, a and b, which can join each other, and a number n. So any can be the input of any.

type drawnView struct {
	name, sql string
	// key is nil for a view that is not materialised.
	key []string
}

type viewDrawer struct {
	dice
	// inputs are the tables, and the views so far.
	inputs []string
}

func (d *viewDrawer) link() string { return pick(d.dice, "id", "a", "b") }

func (d *viewDrawer) input(depth int) string {
	if depth == 0 || d.chance(35) {
		return pick(d.dice, d.inputs...)
	}
	return "(" + d.query(depth-1) + ")"
}

func (d *viewDrawer) equalities() string {
	terms := []string{"x." + d.link() + " = y." + d.link()}
	if d.chance(25) {
		terms = append(terms, pick(d.dice, "y."+d.link()+" = x."+d.link(), "x.n <= y.n", "y.n > 0", "x.a = x.b"))
	}
	return strings.Join(terms, " and ")
}

func (d *viewDrawer) eitherSide() string {
	side := func() string { return pick(d.dice, "x.", "x.", "y.") + d.link() }
	return fmt.Sprintf("%s as id, %s as a, %s as b, coalesce(x.n, 0) - coalesce(y.n, 1) as n", side(), side(), side())
}

func (d *viewDrawer) query(depth int) string {
	x, y, column := d.input(depth), d.input(depth), d.link()
	const order = "order by n desc, id, a, b"
	switch d.IntN(16) {
	case 0:
		return "select id, a, b, n from " + x + " where " + pick(d.dice, "n > 0", "a is null", "a = b", "a <> b or n < 0")
	case 1:
		return fmt.Sprintf("select %s as id, %s as a, %s as b, -n as n from %s", d.link(), d.link(), pick(d.dice, "b", "coalesce(a, b)"), x)
	case 2, 3, 4:
		return fmt.Sprintf("select %s from %s x %s join %s y on %s", d.eitherSide(), x, pick(d.dice, "", "", "left", "left", "right"), y, d.equalities())
	case 5:
		return fmt.Sprintf("select %s from %s x, %s y where %s", d.eitherSide(), x, y, d.equalities())
	case 6:
		how := pick(d.dice, "", "left", "right", "full", "full")
		return fmt.Sprintf("select %s as id, x.%s as a, y.%s as b, coalesce(x.n, y.n) as n from %s x %s join %s y using (%[1]s)",
			column, d.link(), d.link(), x, how, y)
	case 7:
		return fmt.Sprintf("select coalesce(x.id, y.%s) as id, x.a, y.b, x.n from %s x full join %s y on x.id = y.%[1]s", column, x, y)
	case 8, 9:
		operator := pick(d.dice, "union all", "union all", "union", "except", "intersect all", "union all by name")
		return fmt.Sprintf("select id, a, b, n from %s %s select %s, n from %s", x, operator, pick(d.dice, "id, a, b", "id, a, b", "a, id, b"), y)
	case 10:
		return fmt.Sprintf("select %s as id, min(a) as a, max(b) as b, sum(n) as n from %s group by 1 %s", column, x, pick(d.dice, "", "having count(*) > 1"))
	case 11:
		return fmt.Sprintf("select id, a, max(b) as b, count(*) as n from %s group by %s", x, pick(d.dice, "all", "id, a", "id, rollup(a)"))
	case 12:
		return pick(d.dice, "select distinct id, a, b, 1 as n from "+x, fmt.Sprintf("select distinct on (%s) id, a, b, n from %s %s", column, x, order))
	case 13:
		return pick(d.dice,
			fmt.Sprintf("select id, a, b, sum(x.n) over (partition by %s) as n from %s x", column, x),
			fmt.Sprintf("select id, a, b, n from %s qualify row_number() over (partition by %s %s) <= 2", x, column, order))
	case 14:
		return fmt.Sprintf("select x.id, x.a, x.b, x.n from %s x ", x) + pick(d.dice,
			fmt.Sprintf("where %s exists (from %s y where %s)", pick(d.dice, "", "not"), y, d.equalities()),
			fmt.Sprintf("where %s %s in (select %s from %s)", column, pick(d.dice, "", "not"), d.link(), y),
			fmt.Sprintf("%s join %s y on %s", pick(d.dice, "semi", "anti"), y, d.equalities()))
	}
	return pick(d.dice,
		fmt.Sprintf("select id, a, b, (select sum(y.n) from %s y where %s) as n from %s x", y, d.equalities(), x),
		fmt.Sprintf("select x.id, x.a, l.b, l.n from %s x left join lateral (select y.* from %s y where %s %s limit 1) l on true", x, y, d.equalities(), order),
		fmt.Sprintf("with x as (from %s), y as (from x where n > 0) select %s from x join y on %s", x, d.eitherSide(), d.equalities()))
}

// view draws one whose key is unique, or now and then one that some deliveries will break.
func (d *viewDrawer) view(name string) drawnView {
	rows, column := "("+d.query(d.IntN(2))+") r", d.link()
	v := drawnView{name: name}
	switch d.IntN(12) {
	case 0, 1:
		v.sql = "select * from " + rows
	case 2, 3, 4:
		v.key, v.sql = []string{"id"}, fmt.Sprintf("select %s as id, min(a) as a, max(b) as b, sum(n) as n from %s group by 1", column, rows)
	case 5, 6:
		v.key, v.sql = d.shuffled("id", "a"), "select id, a, min(b) as b, count(*) as n from "+rows+" group by id, a"
	case 7, 8:
		v.key, v.sql = d.shuffled("id", "a", "b", "n"), "select distinct * from "+rows
	case 9:
		// Its key is computed, and it lacks the column that it is sliced by.
		v.key = []string{"id"}
		v.sql = fmt.Sprintf("select greatest(%s, %[1]s) as id, min(a) as a, max(b) as b, sum(n) as n from %s group by r.%[1]s", column, rows)
	case 10:
		v.key, v.sql = []string{"id", "a"}, "select * from "+rows
	default:
		v.key = []string{"id"}
		v.sql = fmt.Sprintf("select %s as id, min(a) as a, max(b) as b, if(count(*) = 4, error('four'), sum(n)) as n from %s group by 1", column, rows)
	}
	d.inputs = append(d.inputs, name)
	return v
}

func (d *viewDrawer) shuffled(names ...string) []string {
	d.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
	return names
}
