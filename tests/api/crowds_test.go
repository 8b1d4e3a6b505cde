package api

import (
	"bufio"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"dossier/node"
	"dossier/tests/harness"
)

func dial(t *testing.T, address string) net.Conn {
	conn, err := net.Dial("tcp", address)
	harness.Check(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func TestTheSQLClientPastTheLimitIsRefused(t *testing.T) {
	n := start(t, func(c *node.Config) { c.PG = "127.0.0.1:0" })
	connect := func() (*pgconn.PgConn, error) {
		conn, err := pgconn.Connect(harness.Context(t), "postgres://any:"+n.Token+"@"+n.Running.PG+"/dossier?sslmode=disable")
		if err == nil {
			t.Cleanup(func() { _ = conn.Conn().Close() })
		}
		return conn, err
	}
	var last *pgconn.PgConn
	var err error
	for range 500 {
		last, err = connect()
		harness.Check(t, err)
	}
	_, err = connect()
	has(t, err, "53300", "500 SQL connections")
	harness.Check(t, last.Close(t.Context()))
	harness.Eventually(t, "its place is taken", func() bool { _, err := connect(); return err == nil })
}

func TestTheSFTPClientPastTheLimitIsRefused(t *testing.T) {
	o := startOffice(t)
	var last net.Conn
	for range 512 {
		last = dial(t, o.Running.SFTP)
	}
	_, err := o.DialSFTP(t, "acme", o.keys["acme"], o.HostKey())
	has(t, err, "disconnect, reason 12", "512 SFTP connections")
	harness.Check(t, last.Close())
	harness.Eventually(t, "its place is taken", func() bool { _, err := o.DialSFTP(t, "acme", o.keys["acme"], o.HostKey()); return err == nil })
}

func TestTheHTTPClientPastTheLimitIsRefused(t *testing.T) {
	n := start(t, func(c *node.Config) { c.HTTPConnections = 20 })
	address := strings.TrimPrefix(n.Address, "http://")
	statusOn := func(conn net.Conn) int {
		_, err := conn.Write([]byte("GET /healthz HTTP/1.1\r\nHost: node\r\n\r\n"))
		harness.Check(t, err)
		response, err := http.ReadResponse(bufio.NewReader(conn), nil)
		harness.Check(t, err)
		harness.Check(t, response.Body.Close())
		return response.StatusCode
	}
	first := dial(t, address)
	statusOn(first)
	for range 19 {
		statusOn(dial(t, address))
	}
	if late, early := statusOn(dial(t, address)), statusOn(first); late != 503 || early != 200 {
		t.Errorf("a new connection got %d, and an earlier one %d", late, early)
	}
}
