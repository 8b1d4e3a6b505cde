package pg

import (
	"errors"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"

	"dossier/node/auth"
	"dossier/query/sql"
	"dossier/query/sql/engine"
	"dossier/query/sql/postgres/datum"
)

// errResultChanged has the words on which drivers prepare a statement again.
var errResultChanged = datum.Errorf(datum.NotSupported, "cached plan must not change result type")

// The SQLSTATEs for DuckDB's errors, by words in their messages. The first that matches counts.
var engineCodes = [][2]string{
	{"Division by zero", datum.DivisionByZero}, {"More than one row", "21000"}, {"Out of Range Error", datum.OutOfRange}, {"out of range", datum.OutOfRange},
	{"Conversion Error", "22000"}, {"Invalid Input Error", "22000"}, {"GROUP BY", "42803"},
}

// classify gives an error its SQLSTATE.
func classify(err error) *datum.Error {
	if own, ok := errors.AsType[*datum.Error](err); ok {
		return own
	}
	classified := &datum.Error{Code: "58000", Message: err.Error()}
	switch failed, isEngines := errors.AsType[*engine.Error](err); {
	case errors.As(err, new(*auth.UnauthenticatedError)):
		classified.Code = "28P01"
	case errors.As(err, new(*sql.ForbiddenError)):
		classified.Code = "42501"
	case isEngines && failed.Passing:
		classified.Code = "53000"
	case isEngines && datum.Unmark(failed.Detail) != nil:
		return datum.Unmark(failed.Detail)
	case isEngines:
		classified.Code = "42000"
		for _, pair := range engineCodes {
			if strings.Contains(failed.Detail, pair[0]) {
				classified.Code = pair[1]
				break
			}
		}
	}
	if classified.Code == datum.DivisionByZero { // DuckDB advises settings of its own
		classified.Message = datum.DivisionByZeroText
	}
	return classified
}

func (c *session) sendError(severity string, err error) {
	if errors.Is(err, errHangUp) {
		return
	}
	e := classify(err)
	response := &pgproto3.ErrorResponse{Severity: severity, SeverityUnlocalized: severity, Code: e.Code, Message: strings.ReplaceAll(e.Message, "\x00", "")}
	if errors.Is(err, errResultChanged) {
		response.Routine = "RevalidateCachedQuery" // some drivers go by this
	}
	c.wire.Send(response)
}
