package postgres

import (
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"dossier/query/sql/postgres/datum"
)

// windowFunctions need OVER.
var windowFunctions = strings.Fields("row_number rank dense_rank percent_rank cume_dist ntile lag lead first_value last_value nth_value")

func init() {
	own := func(signature string, gives *datum.Kind) {
		aggregate(signature, func(g *aggregation, a []value) value { return held(datum.Of(gives), g.apply(g.name, sqlOf(a)...)) })
	}
	own("row_number rank dense_rank()", datum.Int8)
	own("percent_rank cume_dist()", datum.Float8)
	own("ntile(int4)", datum.Int4)
	ofRow := func(g *aggregation, a []value) value {
		if len(a) > 1 && g.name == "nth_value" {
			a[1] = computed(datum.Int4, outOfDomain.unless("$1 < 1", "$1"), a[1])
		}
		return g.resolved(a[0]).withSQL(g.apply(g.name, sqlOf(a)...))
	}
	aggregate("lag lead first_value last_value(any)", ofRow)
	aggregate("lag lead nth_value(any, int4)", ofRow)
	aggregate("lag lead(any, int4, any)", func(g *aggregation, a []value) value {
		both, common := g.unify([]value{a[0], a[2]})
		return value{Type: common, sql: g.apply(g.name, both[0].sql, a[1].sql, both[1].sql)}
	})
}

// The bits of a frame's options, as the grammar sets them. Each bit for an end is twice that for a start.
const (
	frameIsGiven           = 0x1
	frameRange             = 0x2
	frameRows              = 0x4
	frameGroups            = 0x8
	unboundedPreceding     = 0x20
	unboundedFollowing     = 0x80
	offsetPreceding        = 0x800
	offsetFollowing        = 0x2000
	frameExcludesCurrent   = 0x8000
	frameExcludesGroup     = 0x10000
	frameExcludesTies      = 0x20000
	frameUnits, exclusions = frameRange | frameRows | frameGroups, frameExcludesCurrent | frameExcludesGroup | frameExcludesTies
)

var frameWords = map[int32]string{
	frameRange: "RANGE", frameRows: "ROWS", frameGroups: "GROUPS",
	frameExcludesCurrent: "CURRENT ROW", frameExcludesGroup: "GROUP", frameExcludesTies: "TIES",
}

func (t *translator) declareWindows(definitions []*pg.Node) {
	t.scope.windows = map[string]*pg.WindowDef{}
	for _, n := range definitions {
		w := n.GetWindowDef()
		if t.scope.windows[w.Name] != nil {
			fail("42P20", "two windows are called %q; rename one", w.Name)
		}
		t.scope.windows[w.Name] = t.inherited(w)
	}
}

func (t *translator) namedWindow(name string) *pg.WindowDef {
	if t.scope.windows[name] == nil {
		fail(datum.NoObject, "there is no window %q; define it in WINDOW", name)
	}
	return t.scope.windows[name]
}

// inherited adds what a window takes from the one that it names.
func (t *translator) inherited(w *pg.WindowDef) *pg.WindowDef {
	if w.Refname == "" {
		return w
	}
	base := t.namedWindow(w.Refname)
	if w.PartitionClause != nil || (w.OrderClause != nil && base.OrderClause != nil) || base.FrameOptions&frameIsGiven != 0 {
		fail("42P20", "a window can only add an order or a frame to %q, which must have none; write it in full", w.Refname)
	}
	return &pg.WindowDef{
		PartitionClause: base.PartitionClause, OrderClause: append(append([]*pg.Node{}, base.OrderClause...), w.OrderClause...),
		FrameOptions: w.FrameOptions, StartOffset: w.StartOffset, EndOffset: w.EndOffset,
	}
}

func (t *translator) over(w *pg.WindowDef) string {
	if w.Name != "" {
		w = t.namedWindow(w.Name)
	}
	w = t.inherited(w)
	term := func(n *pg.Node) value { return t.resolved(t.expression(n)) }
	order := t.sortKeys(w.OrderClause, term)
	sql := clause("PARTITION BY", list(mapped(mapped(w.PartitionClause, term), keyOf))) + orderBy(order, nil)
	if options := w.FrameOptions; options&frameIsGiven != 0 {
		if options&frameGroups != 0 && len(order) == 0 {
			fail("42P20", "GROUPS needs an order; add ORDER BY")
		}
		sql += " " + frameWords[options&frameUnits] + " BETWEEN " + t.frameBound(options, w.StartOffset, order, 1) +
			" AND " + t.frameBound(options, w.EndOffset, order, 2) + clause("EXCLUDE", frameWords[options&exclusions])
	}
	return " OVER (" + sql + ")"
}

// frameBound takes 1 as the side for the start, and 2 for the end.
func (t *translator) frameBound(options int32, offset *pg.Node, order []sortKey, side int32) string {
	switch {
	case options&(unboundedPreceding*side) != 0:
		return "UNBOUNDED PRECEDING"
	case options&(unboundedFollowing*side) != 0:
		return "UNBOUNDED FOLLOWING"
	case options&(offsetPreceding*side) != 0:
		return t.frameOffset(options, t.expression(offset), order) + " PRECEDING"
	case options&(offsetFollowing*side) != 0:
		return t.frameOffset(options, t.expression(offset), order) + " FOLLOWING"
	}
	return "CURRENT ROW"
}

func (t *translator) frameOffset(options int32, offset value, order []sortKey) string {
	shift, isFixedZone := datum.FixedOffset(t.Catalog.Settings.Zone)
	switch {
	case options&frameRange == 0:
		offset = t.assign(offset, datum.Int8)
	case len(order) != 1:
		fail("42P20", "RANGE with an offset needs one term in ORDER BY; give one")
	case order[0].IsInteger():
		offset = t.coerce(offset, datum.Int8)
	case order[0].IsFixed() || order[0].Kind == datum.Float8:
		offset = t.coerce(offset, order[0].Kind)
	case order[0].In(datum.Date, datum.Timestamp), order[0].Kind == datum.Timestamptz && isFixedZone && shift == 0:
		offset = t.coerce(offset, datum.Interval)
	default:
		refuse("RANGE with an offset over that order", "order by an integer, a rounded numeric, a date, or a timestamp without time zone")
	}
	if !offset.isConstant() || offset.IsFree() {
		refuse("a frame's offset that is computed", "write it as a literal or a parameter")
	}
	bad := fault{"22013", "a frame's offset is null or negative; give a positive one"}
	return held(offset.Type, bad.unless("("+keyOf(offset)+" >= 0) IS NOT TRUE", offset.sql)).sql
}
