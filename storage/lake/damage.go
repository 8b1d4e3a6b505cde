package lake

import (
	"errors"
	"fmt"
	"io/fs"
	"syscall"

	"dossier/catalog"
)

// ErrCorrupt says that the lake's own checksums refuse every copy of a file.
var ErrCorrupt = errors.New("every copy of it fails HDFS's checksums")

// DamageError says that a file is missing, or is not as it was written.
type DamageError struct{ Name, Reason string }

func (e *DamageError) Error() string {
	return fmt.Sprintf("the stored file %s is damaged: %s", e.Name, e.Reason)
}

// Damaged returns a *DamageError for the file, with a reason in the manner of fmt.Sprintf.
func Damaged(file catalog.File, format string, args ...any) error {
	return &DamageError{file.Name, fmt.Sprintf(format, args...)}
}

// AsDamage turns an error that says a file is gone or unreadable into a *DamageError. Any other, such as a lake that is down, stays as it is.
func AsDamage(file catalog.File, err error) error {
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return Damaged(file, "it is missing")
	case errors.Is(err, ErrCorrupt):
		return Damaged(file, "%v", ErrCorrupt)
	case errors.Is(err, syscall.EIO):
		return Damaged(file, "the disk cannot read it")
	}
	return err
}
