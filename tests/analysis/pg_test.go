package analysis

import (
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"dossier/model"
	"dossier/query/sql/postgres/pgcatalog"
	"dossier/tests/harness"
)

func TestTheProtocolInEachOfItsModes(t *testing.T) {
	s := start(t)
	ctx := harness.Context(t)
	for _, mode := range []string{"cache_statement", "describe_exec", "exec", "simple_protocol"} {
		conn, err := s.connect("default_query_exec_mode=" + mode)
		harness.Check(t, err)
		tx, err := conn.BeginTx(ctx, pgx.TxOptions{AccessMode: pgx.ReadOnly})
		harness.Check(t, err)
		var paid pgtype.Numeric
		var number string
		var large bool
		var at time.Time
		var nothing *int64
		err = tx.QueryRow(ctx, "select number, paid, paid > 10, timestamptz '2024-01-31 10:00+02', null::bigint from policy join totals on policy = "+
			"id where id = $1 and note = $2 limit $3",
			1, "own", 5).
			Scan(&number, &paid, &large, &at, &nothing)
		exact, _ := paid.MarshalJSON()
		if got := fmt.Sprint(number, " ", string(exact), " ", large, " ", at.UTC().Hour(), nothing); err != nil || got != "P-1 10.75 true 8 <nil>" {
			t.Errorf("%s: got %s, %v", mode, got, err)
		}
		_, err = tx.Exec(ctx, "select nothing from policy")
		refused(t, err, "nothing")
		harness.Check(t, tx.Rollback(ctx))
		_, err = conn.Exec(ctx, "set datestyle = 'German'")
		refused(t, err, "supports only ISO")
		_, err = conn.Exec(ctx, "set application_name = 'x'")
		harness.Check(t, err)
	}
}

func TestASessionIsCancelledAndLosesARevokedToken(t *testing.T) {
	s := start(t)
	ctx, reader := harness.Context(t), s.as(model.Reader)
	_, err := site{s.WithToken("wrong"), t}.connect("")
	refused(t, err, "28P01")
	conn, err := reader.connect("")
	harness.Check(t, err)
	ended := make(chan error, 1)
	go func() {
		_, err := conn.Exec(ctx, "select count(*) from generate_series(1, 1000000000000) n where md5(n::text) = ''")
		ended <- err
	}()
	harness.Eventually(t, "the query ends", func() bool { _ = conn.PgConn().CancelRequest(ctx); return len(ended) > 0 })
	refused(t, <-ended, "57014")
	expect(t, s.Request("DELETE", "/v1/admin/tokens/"+strings.Split(reader.Token, "_")[1], ""), 200)
	_, err = conn.Exec(ctx, "select 1")
	refused(t, err, "revoked")
}

func TestThePortNeedsTLSOffLoopback(t *testing.T) {
	s := start(t)
	s.Config.PG = "0.0.0.0:0"
	s.Restart()
	_, port, _ := net.SplitHostPort(s.Running.PG)
	s.Running.PG = "localhost:" + port
	_, err := s.connect("sslmode=disable")
	refused(t, err, "needs TLS")
	_, err = s.connect("sslmode=verify-full&sslrootcert=" + s.Running.CAFile)
	harness.Check(t, err)
}

// over gives the rows of the last of some statements, or their error.
func over(t *testing.T, conn *pgx.Conn, sql string) string {
	results, err := conn.PgConn().Exec(harness.Context(t), sql).ReadAll()
	if err != nil {
		return err.Error()
	}
	return fmt.Sprintf("%s", results[len(results)-1].Rows)
}

// session runs statements on one connection, and wants some text in each outcome.
func (s site) session(options string) func(sql, want string) {
	conn, err := s.connect(options)
	harness.Check(s.t, err)
	return func(sql, want string) {
		s.t.Helper()
		if got := over(s.t, conn, sql); !strings.Contains(got, want) {
			s.t.Errorf("%s\n got %s\nwant %s", sql, got, want)
		}
	}
}

func TestARepeatableReadTransactionKeepsToOneCommit(t *testing.T) {
	s := start(t)
	repeatable, restricted, ordinary := s.session(""), s.as("acme").session(""), s.session("")
	repeatable("begin isolation level repeatable read; select count(*) from claim", "[[3]]")
	restricted("begin isolation level serializable; select count(*) from claim", "[[1]]")
	ordinary("begin; select count(*) from claim", "[[3]]")
	s.Load("claim.csv", "id,policy,carrier,cause\n4,1,ACME,hail\n", "payment.csv", "policy,amount,payee\n1,5.00,roofer\n")
	const counts = "select (select count(*) from claim), (select count(*) from history.payment), (select paid from totals where policy = 1)"
	ordinary(counts, "[[4 4 15.75]]")
	s.as("acme").session("")(counts, "[[2 3 15.75]]")
	repeatable(counts, "[[3 3 10.75]]")
	restricted(counts, "[[1 2 10.75]]")
	repeatable("select * from system.deliveries", "use READ COMMITTED")
	repeatable("rollback; "+counts, "[[4 4 15.75]]")
	s.UseModel(strings.Replace(book, "town: text", "town: {type: text, pii: true}", 1))
	restricted("select town from party", "40001")
}

func TestThePortRefusesWhatItCannotHonour(t *testing.T) {
	s := start(t)
	for _, options := range []string{"timezone=Nowhere", "datestyle=SQL", "options=-c%20role%3Dadmin", "no_such_setting=1", "dossier.as_of=lately"} {
		_, err := s.connect(options)
		refused(t, err, "FATAL")
	}
	says := s.session("search_path=history")
	says("select count(_delivery) from policy", "[[3]]")
	for sql, code := range map[string]string{
		"set intervalstyle = iso_8601": "0A000", "set role admin": "0A000", "set session authorization admin": "0A000", "set extra_float_digits = 0": "0A000",
		"set standard_conforming_strings = off": "0A000", "set client_encoding = latin1": "0A000", "set transaction snapshot 'x'": "0A000",
		"delete from policy": "25006", "with gone as (delete from policy returning *) select * from gone": "25006", "copy policy from stdin": "25006",
		"copy policy to 'files/out.csv'": "42501", "select * from read_text('x')": "42883", "select postgres_fail('a', 'b')": "42883", "select $1": "42P02",
		"select " + strings.Repeat("1+", 200_000) + "1": "54001",
	} {
		says(sql, code)
	}
	s.as(model.Loader).session("")("select 1", "42501")
}

func TestTheCatalogHasOnlyTheKeysOfWhatARoleMayRead(t *testing.T) {
	s := start(t)
	const keys = "select conname from pg_constraint order by 1"
	s.session("")(keys, "[[claim_pkey] [claim_policy_fkey] [party_pkey] [payment_policy_fkey] [policy_holder_fkey] [policy_pkey] [product_pkey]]")
	finance := s.as("finance").session("")
	finance(keys, "[]")
	finance("select 'policy'::regclass", "42P01")
	finance("select relname from pg_class where relnamespace <> 'pg_catalog'::regnamespace", "[[totals]]")
}

func TestThePortAuditsAQueryAsItWasWritten(t *testing.T) {
	s := start(t)
	conn, err := s.connect("")
	harness.Check(t, err)
	for _, sql := range []string{"select town from party where id = $1", "select upper(surname) from party where id = $1"} {
		harness.Check(t, conn.QueryRow(harness.Context(t), sql, 1).Scan(new(string)))
	}
	_, err = conn.PgConn().CopyTo(harness.Context(t), io.Discard, "copy party to stdout")
	harness.Check(t, err)
	s.gives("select detail from system.audit where action = 'sql' order by 1",
		`["copy party to stdout"] ["select upper(surname) from party where id = $1 -- [\"1\"]"]`)
}

// everythingOnThePort is all that a caller can get there of some relations, now and at some times, and of the catalog.
func everythingOnThePort(caller site, relations []string, times ...string) string {
	t := caller.t
	conn, err := caller.connect("")
	harness.Check(t, err)
	var all strings.Builder
	for _, r := range (&pgcatalog.Catalog{}).All() {
		if rows := over(t, conn, "select * from "+r.Schema+"."+r.Name); strings.HasPrefix(rows, "[") {
			all.WriteString(strings.ReplaceAll(rows, "FOREIGN KEY", ""))
		} else {
			t.Errorf("%s cannot be read: %s", r.Name, rows)
		}
	}
	for _, at := range append(times, "") {
		harness.Check(t, conn.PgConn().Exec(harness.Context(t), "set dossier.as_of = '"+at+"'").Close())
		for _, name := range relations {
			for _, form := range []string{"copy %s to stdout", "copy (select * from %s) to stdout (format binary)"} {
				_, err := conn.PgConn().CopyTo(harness.Context(t), &all, fmt.Sprintf(form, name))
				fmt.Fprintln(&all, err)
			}
			all.WriteString(over(t, conn, "select * from "+name+" t where row_to_json(t)::text::int > 0"))
		}
	}
	if !strings.Contains(all.String(), "\t10.75\t") {
		t.Error("COPY gives nothing at all")
	}
	return all.String()
}
