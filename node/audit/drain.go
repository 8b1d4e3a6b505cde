package audit

import (
	"context"
	"errors"
)

// Drain returns nil once every entry that was noted before the call is in the lake.
func (l *Log) Drain(ctx context.Context) error {
	before := l.failures.Load()
	l.Flush(ctx)
	if l.failures.Load() != before {
		return errors.New("the audit log cannot be written; see `dossier status`")
	}
	return ctx.Err()
}
