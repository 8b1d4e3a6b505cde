package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"syscall"

	"dossier/model"
	"dossier/storage/lake"
)

// filesFolder is the only folder that a session's SQL can reach. Paths are relative, so errors show nothing of the host.
const filesFolder = "files"

// Session is one database in a child.
type Session struct {
	ctx    context.Context
	engine *Engine
	child  *child
	cancel context.CancelFunc
}

// WithTimeout ends the context at the limit, with an *Error as its cause.
func (e *Engine) WithTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	cause := passingErrorf("the query ran for %s, which is the limit; narrow it, or raise --sql-timeout", e.Timeout)
	return context.WithTimeoutCause(ctx, e.Timeout, cause)
}

func (e *Engine) newSession(ctx context.Context, c *child) *Session {
	ctx, cancel := e.WithTimeout(ctx)
	return &Session{ctx, e, c, cancel}
}

// confine sets a new child's limits, and locks them so that no SQL can change them.
func (e *Engine) confine(c *child) error {
	free, _, err := lake.Space(c.Dir)
	if err == nil {
		_, err = e.call(context.Background(), c, Request{Reset: true})
	}
	if err == nil {
		_, err = e.call(context.Background(), c, Request{SQL: fmt.Sprintf(`
			SET memory_limit = '%dB'; SET threads = %d; SET temp_directory = 'spill'; SET max_temp_directory_size = '%dB';
			SET GLOBAL TimeZone = 'UTC'; SET enable_external_file_cache = false;
			SET allowed_directories = ['%s/']; SET enable_external_access = false; SET lock_configuration = true`,
			e.MemoryBytes, runtime.GOMAXPROCS(0), free/4, filesFolder)})
	}
	if err != nil {
		return err
	}
	return e.reset(context.Background(), c)
}

// reset empties the database and the folder.
func (e *Engine) reset(ctx context.Context, c *child) error {
	_, err := e.call(ctx, c, Request{Reset: true})
	if err := errors.Join(err, os.RemoveAll(filepath.Join(c.Dir, filesFolder)), os.Mkdir(filepath.Join(c.Dir, filesFolder), 0o700)); err != nil {
		return err
	}
	_, err = e.call(ctx, c, Request{SQL: `DETACH DATABASE IF EXISTS dossier; ATTACH ':memory:' AS dossier; USE dossier;
		CREATE SCHEMA public; CREATE SCHEMA history; CREATE SCHEMA system_tables; CREATE SCHEMA pg; SET search_path = 'public,pg'`})
	return err
}

// Reset leaves nothing of what the session had.
func (s *Session) Reset() error { return s.engine.reset(s.ctx, s.child) }

// Run runs statements, and gives the last one's rows.
func (s *Session) Run(statements string) ([][]string, error) {
	return s.engine.call(s.ctx, s.child, Request{SQL: statements})
}

// Parameters gives the types that DuckDB expects of a query's parameters, by name. One may be "".
func (s *Session) Parameters(query string) (map[string]string, error) {
	rows, err := s.engine.call(s.ctx, s.child, Request{Parameters: true, SQL: query})
	types := map[string]string{}
	for _, row := range rows {
		types[row[0]] = row[1]
	}
	return types, err
}

// Local is where this process finds a file that SQL knows as Path(name).
func (s *Session) Local(name string) string { return filepath.Join(s.child.Dir, filesFolder, name) }

// Path is the SQL literal for a file in the session's folder.
func Path(name string) string { return model.QuoteText(filesFolder + "/" + name) }

// Close keeps the child for the next session, unless it has died or the context has ended.
func (s *Session) Close() {
	defer s.cancel()
	if s.ctx.Err() != nil || s.child.Process.Signal(syscall.Signal(0)) != nil {
		s.child.end()
	} else {
		s.engine.putIdle(s.child)
	}
}

// DuckDB quotes the statement after a message. That is left out, since it would show the SQL that Dossier has put around the caller's.
var quotedStatement = regexp.MustCompile(`(?s)\s*\nLINE \d+:.*`)

func (e *Engine) explain(message string) error {
	switch {
	case strings.HasPrefix(message, "Out of Memory"):
		return e.outOfMemory()
	case strings.HasPrefix(message, "IO Error"):
		return errors.New(message)
	case strings.Contains(message, "Overflow in multiplication of INT128"):
		return Errorf("Out of Range Error: a product or an exact quotient needs more than 38 digits; round its operands to fewer places, or cast one to double")
	}
	return &Error{Detail: quotedStatement.ReplaceAllString(message, "")}
}
