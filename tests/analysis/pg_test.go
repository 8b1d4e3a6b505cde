package analysis

import (
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"dossier/model"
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
		_, err = conn.Exec(ctx, "set time zone 'Europe/Warsaw'")
		refused(t, err, "times are UTC")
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
	go func() { _, err := conn.Exec(ctx, endless); ended <- err }()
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
