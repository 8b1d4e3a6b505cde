package postgres

import (
	"strings"
	"unicode/utf8"

	pg "github.com/pganalyze/pg_query_go/v6"

	"dossier/query/sql/postgres/datum"
)

const (
	longestQuery = 1 << 20
	// The parser is C, and runs in the node. It would overflow its stack on a tree that is much deeper.
	deepestTree = 2000
)

// Statement is one statement as PostgreSQL's own grammar reads it.
type Statement struct {
	Text string
	Tree *pg.Node
}

// Parse reads any number of statements.
func Parse(text string) (statements []Statement, err error) {
	if len(text) > longestQuery || strings.ContainsRune(text, 0) || !utf8.ValidString(text) {
		return nil, datum.Errorf(datum.TooManyOfAThing, "a query is at most 1 MiB of UTF-8, with no zero byte")
	}
	scanned, err := pg.Scan(text)
	if err != nil {
		return nil, datum.Errorf(datum.SyntaxError, "%s", err)
	} else if depthOf(scanned.Tokens) > deepestTree {
		return nil, datum.Errorf(datum.TooComplex, "the query nests too deeply; simplify it")
	}
	parsed, err := pg.Parse(text)
	if err != nil {
		return nil, datum.Errorf(datum.SyntaxError, "%s; this port takes PostgreSQL's SQL, and `dossier sql` takes DuckDB's", err)
	}
	for _, raw := range parsed.Stmts {
		own := text[raw.StmtLocation:]
		if raw.StmtLen > 0 {
			own = own[:raw.StmtLen]
		}
		statements = append(statements, Statement{strings.TrimSpace(own), raw.Stmt})
	}
	return statements, nil
}

// depthOf bounds the depth of the tree that the tokens make. Items of a list lie side by side, and every other token may add a level.
func depthOf(tokens []*pg.ScanToken) int {
	// A bracket is as deep as its longest item, plus its chain of joins and unions, plus the deepest bracket within it.
	type bracket struct{ item, longestItem, chain, within int }
	open := []bracket{{}}
	closeOne := func() int {
		last := open[len(open)-1]
		open = open[:len(open)-1]
		depth := 1 + last.longestItem + last.chain + last.within
		if len(open) > 0 {
			open[len(open)-1].within = max(open[len(open)-1].within, depth)
		}
		return depth
	}
	for _, token := range tokens {
		switch b := &open[len(open)-1]; token.Token {
		case pg.Token_ASCII_40, pg.Token_ASCII_91, pg.Token_CASE:
			open = append(open, bracket{})
		case pg.Token_ASCII_41, pg.Token_ASCII_93, pg.Token_END_P:
			if len(open) > 1 {
				closeOne()
			}
		case pg.Token_ASCII_44, pg.Token_ASCII_59, pg.Token_AND, pg.Token_OR, pg.Token_WHEN:
			b.item = 0
		case pg.Token_UNION, pg.Token_INTERSECT, pg.Token_EXCEPT, pg.Token_JOIN, pg.Token_BETWEEN:
			b.chain++
		default:
			b.item++
			b.longestItem = max(b.longestItem, b.item)
		}
	}
	for len(open) > 1 {
		closeOne()
	}
	return closeOne()
}

// Names gives the parts of a dotted name, or the items of a list of names.
func Names(nodes []*pg.Node) (names []string) {
	for _, n := range nodes {
		names = append(names, n.GetString_().GetSval())
	}
	return names
}

// builtinName is that of a function, operator, type or collation. All of those are in pg_catalog.
func builtinName(nodes []*pg.Node) string {
	return strings.TrimPrefix(strings.Join(Names(nodes), "."), "pg_catalog.")
}
