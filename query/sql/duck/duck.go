// Package duck is the child process that runs DuckDB. It answers each engine.Request on standard input with one engine.Reply, in order.
//
// DuckDB is slow to link, so only main packages and tests that run SQL import this. They must call ServeIfChild before anything else.
package duck

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/duckdb/duckdb-go/v2"

	"dossier/query/sql/engine"
)

// ServeIfChild returns only if the program was not started by package engine.
// A child answers requests on standard input, and exits as soon as that closes, whatever it is running.
func ServeIfChild() {
	if len(os.Args) != 2 || os.Args[1] != engine.Argument {
		return
	}
	signal.Ignore(os.Interrupt, syscall.SIGTERM)                    // the node handles these, and gives queries time to end
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0) // the kernel should end this before the node
	requests, replies := make(chan engine.Request), json.NewEncoder(os.Stdout)
	go func() {
		for input := json.NewDecoder(os.Stdin); ; {
			var request engine.Request
			if input.Decode(&request) != nil {
				os.Exit(0)
			}
			requests <- request
		}
	}()
	var current instance
	for {
		var reply engine.Reply
		var err error
		switch request := <-requests; {
		case request.Reset:
			err = current.reset()
		case request.Parameters:
			reply.Rows, err = current.parameters(request.SQL)
		default:
			reply.Rows, err = current.query(request.SQL)
		}
		if err != nil {
			reply.Error = err.Error()
		}
		if replies.Encode(reply) != nil {
			os.Exit(1)
		}
	}
}

type instance struct {
	database *sql.DB
	*sql.Conn
}

func (i *instance) reset() (err error) {
	if i.Conn != nil {
		if err := i.Close(); err != nil {
			return err
		}
	} else {
		if i.database, err = sql.Open("duckdb", "?autoinstall_known_extensions=false&autoload_known_extensions=false"); err != nil {
			return err
		}
		i.database.SetMaxIdleConns(0) // so that a closed connection is not used again
		if err := addFunctions(i.database); err != nil {
			return err
		}
	}
	i.Conn, err = i.database.Conn(context.Background())
	return err
}

func (i *instance) query(statements string) (all [][]string, err error) {
	rows, err := i.QueryContext(context.Background(), statements)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	columns, _ := rows.Columns() // it fails only once closed
	for rows.Next() {
		cells, into, texts := make([]sql.NullString, len(columns)), make([]any, len(columns)), make([]string, len(columns))
		for i := range cells {
			into[i] = &cells[i]
		}
		if err := rows.Scan(into...); err != nil {
			return nil, err
		}
		for i, cell := range cells {
			texts[i] = cell.String
		}
		all = append(all, texts)
	}
	return all, rows.Err()
}

var typeNames = map[duckdb.Type]string{
	duckdb.TYPE_BOOLEAN: "BOOLEAN", duckdb.TYPE_INTEGER: "INTEGER", duckdb.TYPE_BIGINT: "BIGINT", duckdb.TYPE_DOUBLE: "DOUBLE", duckdb.TYPE_DECIMAL: "DECIMAL",
	duckdb.TYPE_DATE: "DATE", duckdb.TYPE_TIMESTAMP: "TIMESTAMP", duckdb.TYPE_TIMESTAMP_TZ: "TIMESTAMP WITH TIME ZONE",
}

// parameters gives the name of each of a query's parameters, and its type or "".
func (i *instance) parameters(query string) (found [][]string, err error) {
	err = i.Raw(func(connection any) error {
		prepared, err := connection.(*duckdb.Conn).Prepare(query)
		if err != nil {
			return err
		}
		defer prepared.Close()
		for n := range prepared.NumInput() {
			name, nameErr := prepared.(*duckdb.Stmt).ParamName(n + 1)
			kind, kindErr := prepared.(*duckdb.Stmt).ParamType(n + 1)
			found = append(found, []string{name, typeNames[kind]})
			err = errors.Join(err, nameErr, kindErr)
		}
		return err
	})
	return found, err
}
