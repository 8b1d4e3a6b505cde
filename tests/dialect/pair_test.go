//go:build services

// Package dialect holds the PostgreSQL port to a real PostgreSQL that has the same rows. `make test-services` runs it.
package dialect

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"dossier/node"
	"dossier/query/sql/duck"
	"dossier/tests/harness"
	"dossier/tests/upstream"
)

var (
	postgres  *upstream.Postgres
	startOnce = sync.OnceValue(func() (err error) {
		postgres, err = upstream.StartPostgres()
		return err
	})
	databases atomic.Int64
)

func TestMain(m *testing.M) {
	duck.ServeIfChild()
	code := m.Run()
	if postgres != nil {
		postgres.Close()
	}
	os.Exit(code)
}

const book = `
tables:
  policy:
    description: All policies.
    key: [id]
    columns: {id: bigint, n: bigint, premium: "decimal(12,2)", rate: "decimal(6,4)", risk: double, holder: {type: text, description: Who holds it.},
      status: text, live: boolean, starts: date, noted: timestamp, seen: timestamptz, terms: json}
  claim: {key: [id], columns: {id: bigint, policy_id: bigint, paid: "decimal(20,3)", cause: text, opened: date}}
  claim_line: {key: [claim_id, line], columns: {claim_id: bigint, line: bigint, Share: "decimal(2,2)"}}
views:
  large: {layer: reporting, sql: "select id, premium from policy where premium > 100"}
documents:
  policy: {table: policy, key: [id], nest: {claims: {many: claim, join: {id: policy_id}, nest: {lines: {many: claim_line, join: {id: claim_id}}}}}}
  claim: {table: claim, key: [id], nest: {policy: {one: policy, join: {policy_id: id}}}}
`

// The same in PostgreSQL, with rows that lie at the edges: halves, month ends, and the hours in which clocks change.
const schema = `
create table policy (id bigint primary key, n bigint, premium numeric(12,2), rate numeric(6,4), risk float8, holder text, status text, live boolean,
	starts date, noted timestamp, seen timestamptz, terms json);
create table claim (id bigint primary key, policy_id bigint, paid numeric(20,3), cause text, opened date);
create table claim_line (claim_id bigint, line bigint, "Share" numeric(2,2), primary key (claim_id, line));
create view large as select id, premium from policy where premium > 100;
comment on table policy is 'All policies.';
comment on column policy.holder is 'Who holds it.';
insert into policy values
	(1, 7, 400.02, 0.0807, 2.5, 'Łucja Straße', 'in force', true, '2026-01-31', '2026-03-29 01:30:00', '2026-03-29 00:30:00Z',
		'{"a":{"b":1},"c":[1,2.50,"x"]}'),
	(2, -7, -0.05, 0.5, -3.5, 'o''neil', 'lapsed', false, '2024-02-29', '2026-10-25 01:30:00.5', '2026-10-25 01:30:00Z', '[1,null,{"a":"é"}]'),
	(3, 0, 0, 0, 0, 'a_b%c\d', 'in force', null, '2000-01-01', '1999-12-31 23:59:59.999999', '2026-11-01 05:30:00Z', '"text"'),
	(4, null, null, null, null, null, null, null, null, null, null, null),
	(5, 12, 9999999999.99, 99.9999, 1e15, ' two  words ', 'expired', true, '1969-12-28', '1960-06-15 12:00:05.678', '1969-12-31 23:00:00.25Z', '{"a":null}'),
	(6, 100000, 1234.5, -0.0001, 0.1, '12', 'Lapsed', false, '2027-01-03', '2026-01-01 00:00:00', '2025-12-31 23:59:59Z', '{"b":"12","a":true}'),
	(7, 3, 100, 1, 123456.789, 'B,a,,C', 'in force', true, '2026-03-08', '2026-03-08 02:30:00', '2026-07-01 12:00:00Z', '2.50'),
	(8, 7, 17.25, 0.125, 1e-5, 'a', 'lapsed', true, '2026-12-31', '2040-08-31 18:45:10', '2040-08-31 18:45:10Z', '{}');
insert into claim values
	(1, 1, 10.5, 'fire', '2026-02-01'), (2, 1, 0.005, 'Flood', '2026-02-28'), (3, 2, 12345678901234567.891, 'fire', '2025-12-31'),
	(4, null, -3, null, null), (5, 9, null, 'theft', '2026-03-29'), (6, 7, 100, E'two\nlines\t"quoted"', '2026-03-08');
insert into claim_line values (1, 1, 0.25), (1, 2, 0.75), (3, 1, -0.5);
alter table claim add foreign key (policy_id) references policy not valid;
alter table claim_line add foreign key (claim_id) references claim not valid`

// pair is Dossier and PostgreSQL, with a connection to each.
type pair struct {
	t                *testing.T
	ourURL, theirURL string
	ours, theirs     *pgconn.PgConn
	types            *pgtype.Map
}

func newPair(t *testing.T) *pair {
	t.Parallel()
	harness.Check(t, startOnce())
	n := harness.Start(t, func(c *node.Config) { c.PG = "127.0.0.1:0" })
	name := fmt.Sprint("book", databases.Add(1))
	p := &pair{t: t, ourURL: "postgres://any:" + n.Token + "@" + n.Running.PG + "/dossier?sslmode=disable", theirURL: postgres.URL(name)}
	p.must(p.connect(postgres.URL("postgres")), "create database "+name+" template template0 lc_collate 'C' lc_ctype 'C.UTF-8'")
	p = p.reconnected("")
	p.must(p.theirs, schema)
	var files []string
	for _, table := range []string{"policy", "claim", "claim_line"} {
		var rows bytes.Buffer
		_, err := p.theirs.CopyTo(t.Context(), &rows, "copy "+table+" to stdout (format csv, header)")
		harness.Check(t, err)
		files = append(files, table+".csv", rows.String())
	}
	n.UseModel(book)
	n.Load(files...)
	return p
}

func (p *pair) connect(url string) *pgconn.PgConn {
	conn, err := pgconn.Connect(p.t.Context(), url)
	harness.Check(p.t, err)
	p.t.Cleanup(func() { _ = conn.Close(p.t.Context()) })
	return conn
}

// reconnected has connections of its own, which send those parameters.
func (p *pair) reconnected(parameters string) *pair {
	other := *p
	if !strings.Contains(parameters, "timezone") {
		parameters += "&timezone=UTC"
	}
	parameters += "&datestyle=ISO,MDY&extra_float_digits=1&jit=off"
	other.ours, other.theirs, other.types = p.connect(p.ourURL+parameters), p.connect(p.theirURL+parameters), pgtype.NewMap()
	return &other
}

func (p *pair) must(conn *pgconn.PgConn, sql string) {
	p.t.Helper()
	harness.Check(p.t, conn.Exec(p.t.Context(), sql).Close())
}

// answer is a result, with its values as text.
type answer struct {
	// header has the columns' names and types.
	header []string
	oids   []uint32
	rows   [][]string
	tag    string
	err    error
}

func (a answer) String() string {
	if a.err != nil {
		return a.err.Error()
	}
	return fmt.Sprintf("%s %q %.1500s", a.tag, a.header, fmt.Sprintf("%q", a.rows))
}

// without leaves out the rows that another answer has in the same places.
func (a answer) without(other answer) answer {
	all := a.rows
	a.rows = nil
	for i, row := range all {
		if i >= len(other.rows) || !slices.Equal(row, other.rows[i]) {
			a.rows = append(a.rows, row)
		}
	}
	return a
}

const null = "<null>"

// ask has the values sent in that format.
func (p *pair) ask(conn *pgconn.PgConn, sql string, format int16, parameters ...[]byte) (a answer) {
	reader := conn.ExecParams(p.t.Context(), sql, parameters, nil, nil, []int16{format})
	for _, field := range reader.FieldDescriptions() {
		a.header, a.oids = append(a.header, fmt.Sprint(field.Name, " ", field.DataTypeOID)), append(a.oids, field.DataTypeOID)
	}
	for reader.NextRow() {
		var row []string
		for i, value := range reader.Values() {
			row = append(row, p.text(a.oids[i], format, value))
		}
		a.rows = append(a.rows, row)
	}
	tag, err := reader.Close()
	a.tag, a.err = tag.String(), err
	return a
}

// text decodes only the binary values that are compared as numbers.
func (p *pair) text(oid uint32, format int16, value []byte) string {
	if value == nil {
		return null
	}
	if kind, _ := p.types.TypeForOID(oid); format == pgtype.BinaryFormatCode && (isFloat(oid) || oid == pgtype.NumericOID || oid == pgtype.NumericArrayOID) {
		decoded, _ := kind.Codec.DecodeValue(p.types, oid, format, value)
		value, _ = p.types.Encode(oid, pgtype.TextFormatCode, decoded, nil)
	}
	if format == pgtype.BinaryFormatCode && (oid == pgtype.Int4ArrayOID || oid == pgtype.TextArrayOID) {
		return string(value[:4]) + string(value[8:]) // between them is a flag, which PostgreSQL may keep from an array that had nulls
	}
	return string(value)
}

func isFloat(oid uint32) bool { return oid == pgtype.Float8OID || oid == pgtype.Float4OID }

// likeness says how near two answers are. A higher one is further.
type likeness int

const (
	identical likeness = iota
	// The numerics are equal, and some differ in their zeros after the point.
	otherZeros
	// Floats differ in their last digits, as sums in another order do.
	otherRounding
	different
)

func withoutZeros(number string) string {
	if strings.Contains(number, ".") {
		return strings.TrimSuffix(strings.TrimRight(number, "0"), ".")
	}
	return number
}

func plainValue(oid uint32, text string) string {
	switch {
	case oid == pgtype.NumericOID:
		return withoutZeros(text)
	case oid == pgtype.NumericArrayOID:
		elements := strings.Split(strings.Trim(text, "{}"), ",")
		for i, element := range elements {
			elements[i] = withoutZeros(element)
		}
		return strings.Join(elements, ",")
	case isFloat(oid) && text == "-0":
		return "0"
	}
	return text
}

func compareValues(oid uint32, ours, theirs string) likeness {
	a, errA := strconv.ParseFloat(ours, 64)
	b, errB := strconv.ParseFloat(theirs, 64)
	switch {
	case ours == theirs:
		return identical
	case plainValue(oid, ours) == plainValue(oid, theirs) && !isFloat(oid):
		return otherZeros
	case isFloat(oid) && errA == nil && errB == nil && math.Abs(a-b) <= 1e-12*math.Abs(b):
		return otherRounding
	}
	return different
}

func compareAnswers(ours, theirs answer, isOrdered bool) (worst likeness) {
	if !slices.Equal(ours.header, theirs.header) || ours.tag != theirs.tag || len(ours.rows) != len(theirs.rows) {
		return different
	}
	for _, a := range []answer{ours, theirs} {
		slices.SortStableFunc(a.rows, func(x, y []string) int {
			for i := 0; i < len(x) && !isOrdered; i++ {
				if order := strings.Compare(plainValue(a.oids[i], x[i]), plainValue(a.oids[i], y[i])); order != 0 {
					return order
				}
			}
			return 0
		})
	}
	for r, row := range ours.rows {
		for i, value := range row {
			worst = max(worst, compareValues(ours.oids[i], value, theirs.rows[r][i]))
		}
	}
	return worst
}
