package lookup

import (
	"errors"
	"fmt"

	"dossier/model"
)

// Reason says why a document is not given.
type Reason int

// The reasons. Any other error is the store's.
const (
	NotFound Reason = iota + 1
	BadKey
	KeyTooLong
	Forbidden
	Conflict
	TooLarge
	Expired
	NotBuilt
	Unreadable
)

// UnservableError is the error that says why the caller gets no document. Its Detail is safe to show to that caller.
type UnservableError struct {
	Reason Reason
	Detail string
}

func (e *UnservableError) Error() string { return e.Detail }

func refuse(reason Reason, format string, args ...any) error {
	return &UnservableError{reason, fmt.Sprintf(format, args...)}
}

func isNotFound(err error) bool {
	unservable, ok := errors.AsType[*UnservableError](err)
	return ok && unservable.Reason == NotFound
}

// isFailure reports whether an error leaves the answer unknown. Other errors, such as NotFound or Conflict, are themselves the answer.
func isFailure(err error) bool {
	unservable, ok := errors.AsType[*UnservableError](err)
	return err != nil && (!ok || unservable.Reason == Unreadable)
}

func stillBuilding(d *model.Document) error {
	return refuse(NotBuilt, "the %s documents are being built for the first time; try again shortly, and see `dossier jobs`", d.Name)
}
