package duck

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"

	"github.com/duckdb/duckdb-go/v2"

	"dossier/query/sql/postgres/datum"
)

// function lets DuckDB call one of datum.Functions. They only compute, so any query may.
type function struct {
	run  datum.Function
	text duckdb.TypeInfo
}

func (f function) Config() duckdb.ScalarFuncConfig {
	return duckdb.ScalarFuncConfig{ResultTypeInfo: f.text, VariadicTypeInfo: f.text}
}

func (f function) Executor() duckdb.ScalarFuncExecutor {
	return duckdb.ScalarFuncExecutor{RowExecutor: func(values []driver.Value) (any, error) {
		args := make([]string, len(values))
		for i, value := range values {
			args[i], _ = value.(string)
		}
		result, err := f.run.Call(args)
		if err != nil {
			return nil, errors.New(err.Marked())
		}
		return result, nil
	}}
}

// addFunctions is needed once, since functions belong to the database and not to the connection that adds them.
func addFunctions(database *sql.DB) error {
	text, err := duckdb.NewTypeInfo(duckdb.TYPE_VARCHAR)
	if err != nil {
		return err
	}
	conn, err := database.Conn(context.Background())
	if err != nil {
		return err
	}
	for name, run := range datum.Functions {
		err = errors.Join(err, duckdb.RegisterScalarUDF(conn, datum.FunctionPrefix+name, function{run, text}))
	}
	return errors.Join(err, conn.Close())
}
