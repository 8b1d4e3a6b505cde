//go:build services

package dialect

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgtype"

	"dossier/tests/harness"
)

func statementsIn(t *testing.T, name string) []string {
	text, err := os.ReadFile("testdata/" + name)
	harness.Check(t, err)
	return strings.Split(strings.TrimSuffix(string(text), ";\n"), ";\n")
}

// same checks that a statement gives the same answer on both, or the same SQLSTATE.
func (p *pair) same(sql string, format int16, parameters ...[]byte) (theirs answer) {
	p.t.Helper()
	ours, theirs := p.ask(p.ours, sql, format, parameters...), p.ask(p.theirs, sql, format, parameters...)
	if codeOf(ours.err) != codeOf(theirs.err) || (ours.err == nil && compareAnswers(ours, theirs, true) != identical) {
		p.t.Errorf("%s\n Dossier:    %v\n PostgreSQL: %v", sql, ours.without(theirs), theirs.without(ours))
	}
	return theirs
}

func TestListedQueriesGivePostgreSQLsAnswer(t *testing.T) {
	p := newPair(t).reconnected("&timezone=Europe/London")
	for _, sql := range statementsIn(t, "queries.sql") {
		harness.Check(t, p.same(sql, pgtype.TextFormatCode).err)
		p.same(sql, pgtype.BinaryFormatCode)
	}
	for _, sql := range statementsIn(t, "errors.sql") {
		if p.same(sql, pgtype.TextFormatCode).err == nil {
			t.Errorf("PostgreSQL answers %s", sql)
		}
	}
}

func TestTheCatalogHasTheFactsThatToolsAskFor(t *testing.T) {
	p := newPair(t)
	for _, sql := range statementsIn(t, "catalog.sql") {
		harness.Check(t, p.same(sql, pgtype.TextFormatCode).err)
	}
}

func TestParametersTakeTheTypesThatPostgreSQLGivesThem(t *testing.T) {
	p := newPair(t).reconnected("&timezone=Asia/Tokyo")
	for sql, values := range map[string][]string{
		"select id from policy where premium > $1 and starts < $2 and seen >= $3 order by id limit $4":   {"17.245", "2027-01-01 +09", "2026-01-01", "3"},
		"select round(premium / $1, $2), starts + $3::int, $4 from policy order by id":                   {"12", "2", "30", "'; --"},
		"select id from policy where id = any($1) or status = any($2) or holder like $3 order by id":     {"{1,2}", `{"in force"}`, `a\_%`},
		"select date_trunc($1, seen), seen at time zone $2, coalesce($3, rate) from policy where id = 1": {"day", "UTC", "1.5"},
		"select relname from pg_class where oid = $1::regclass union all select $2":                      {"policy", "x"},
	} {
		var parameters [][]byte
		for _, text := range values {
			parameters = append(parameters, []byte(text))
		}
		ours, err := p.ours.Prepare(t.Context(), "", sql, nil)
		harness.Check(t, err)
		theirs, err := p.theirs.Prepare(t.Context(), "", sql, nil)
		harness.Check(t, err)
		if fmt.Sprint(ours.ParamOIDs) != fmt.Sprint(theirs.ParamOIDs) {
			t.Errorf("%s has parameters of types %v, and in PostgreSQL %v", sql, ours.ParamOIDs, theirs.ParamOIDs)
		}
		harness.Check(t, p.same(sql, pgtype.TextFormatCode, parameters...).err)
		p.same(sql, pgtype.TextFormatCode, make([][]byte, len(values))...)
	}
}

func TestSettingsTransactionsAndCursorsBehaveAsInPostgreSQL(t *testing.T) {
	p := newPair(t).reconnected("&timezone=America/New_York&options=-c%20search_path%3Dnowhere,public")
	const probe = "select timestamptz '2026-07-01 12:00Z', timestamptz '2026-07-01 02:00Z'::date, current_schema(), current_setting('search_path'), " +
		"current_setting('transaction_isolation'), to_regclass('policy')::text"
	for sql := range strings.SplitSeq(`set time zone 'Asia/Tokyo'; show timezone; set time zone -3; set timezone to 'UTC+2'; set time zone 'Nowhere'
		reset timezone; set search_path = "Other", pg_catalog; select 1 from policy; reset all
		begin; set local time zone 'Europe/Paris'; set search_path = public; commit
		begin; set time zone 'Europe/Paris'; savepoint a; set time zone 'UTC'; select 1 / 0; show timezone; rollback to a; release a; release a; commit
		select set_config('TimeZone', 'Asia/Kolkata', false); select set_config('TimeZone', 'UTC', true); set app.user_name = 'x'; show app.user_name
		start transaction isolation level serializable, read only; set transaction isolation level read committed; rollback
		set session characteristics as transaction isolation level repeatable read; show transaction isolation level; discard all
		begin; declare c cursor for select id from policy order by id; fetch 2 from c; move 1 in c; fetch next from c; fetch all from c; close c; fetch c; end
		set statement_timeout = '50ms'; select count(*) from generate_series(1, 100000) a, generate_series(1, 100000) b where a + b = a * b - 1`, "\n") {
		for sql := range strings.SplitSeq(strings.TrimSpace(sql), "; ") {
			p.same(sql, pgtype.TextFormatCode)
			if !strings.Contains(sql, "50ms") && !strings.Contains(sql, "100000") {
				p.same(probe, pgtype.TextFormatCode)
			}
			if p.ours.TxStatus() != p.theirs.TxStatus() || p.ours.ParameterStatus("TimeZone") != p.theirs.ParameterStatus("TimeZone") {
				t.Errorf("after %s the status is %c, and the zone %s", sql, p.ours.TxStatus(), p.ours.ParameterStatus("TimeZone"))
			}
		}
	}
}

func TestCopyWritesPostgreSQLsBytes(t *testing.T) {
	p := newPair(t).reconnected("&timezone=Europe/London")
	for _, rows := range []string{
		"(select * from policy order by id)", "(select * from claim order by id)", `claim_line ("Share", line)`, `(select '\.' union all select '')`,
		"(select id from policy where false)", "(select array[n, 1], seen - noted, premium / 12, terms::jsonb from policy order by id)",
	} {
		for _, options := range []string{
			"", "(header, delimiter '|', null 'none')", "csv header", "(format csv, delimiter ';', quote '''', escape '\\', null 'a', force_quote *)",
			"(format binary)",
		} {
			var ours, theirs bytes.Buffer
			sql := "copy " + rows + " to stdout " + options
			ourTag, err := p.ours.CopyTo(t.Context(), &ours, sql)
			harness.Check(t, err)
			theirTag, err := p.theirs.CopyTo(t.Context(), &theirs, sql)
			harness.Check(t, err)
			if ourTag != theirTag || ours.String() != theirs.String() {
				t.Errorf("%s\n Dossier:    %s %q\n PostgreSQL: %s %q", sql, ourTag, ours.String(), theirTag, theirs.String())
			}
		}
	}
}
